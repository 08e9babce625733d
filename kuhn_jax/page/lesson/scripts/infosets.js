// An information set, marked on the game's tree.

import { html, range, show, status, svg } from "dom.js";
import { signed } from "numbers.js";
import { CHANCE, TERMINAL } from "tree.js";
import { last, listing } from "words.js";

const WHOLE_TREE = 90; // A tree of up to so many nodes is drawn whole.
const FEW_HISTORIES = 4;
const ROW_HEIGHT = 22;
const LETTER_WIDTH = 6.8;
const MARGIN = 14;

const clipped = (name) => (name.length > 14 ? `${name.slice(0, 13)}…` : name);

/** Each shown node's place. Leaves get a row each, and a parent lies midway among its children. */
function placesOf(tree, shown) {
  const longest = Math.max(...[...shown].map((node) => clipped(tree.moveName(node)).length));
  const columnWidth = 20 + LETTER_WIDTH * Math.max(longest, 5);
  const places = new Map();
  let nextRow = MARGIN + 4;
  function place(node, depth) {
    const children = tree.below(node).filter((child) => shown.has(child));
    const heights = children.map((child) => place(child, depth + 1));
    let y = nextRow;
    if (children.length) y = (heights[0] + last(heights)) / 2;
    else nextRow += ROW_HEIGHT;
    places.set(node, { x: MARGIN + depth * columnWidth, y, children });
    return y;
  }
  place(0, 0);
  return places;
}

function edges(tree, places) {
  return [...places.values()].flatMap(({ x, y, children }) =>
    children.map((child) => {
      const end = places.get(child);
      const name = tree.moveName(child);
      return [
        svg("path", { d: `M${x} ${y}V${end.y}H${end.x}` }),
        svg("text", { x: x + 10, y: end.y - 3 }, svg("title", {}, name), clipped(name)),
      ];
    }),
  );
}

function dot(tree, node, { x, y }, isMarked) {
  const mover = tree.player[node];
  if (mover === TERMINAL) {
    return svg("text", { class: "pays", x: x + 3, y: y + 4 }, signed(tree.values[0][node]));
  }
  if (mover === CHANCE) return svg("rect", { x: x - 4, y: y - 4, width: 8, height: 8 });
  const label = svg("text", { x, y: y + 4, "text-anchor": "middle" }, String(mover));
  const circle = svg("circle", { cx: x, cy: y, r: 8 });
  return svg("g", { class: isMarked ? "mover marked" : "mover" }, circle, label);
}

/** Curves that join the marked nodes, from top to bottom. */
function links(marked, places) {
  const ends = marked.map((node) => places.get(node)).sort((a, b) => a.y - b.y);
  return ends.slice(1).map((to, index) => {
    const from = ends[index];
    const bend = `${Math.max(from.x, to.x) + 50} ${(from.y + to.y) / 2}`;
    return svg("path", { class: "link", d: `M${from.x} ${from.y}Q${bend} ${to.x} ${to.y}` });
  });
}

function drawing(tree, shown, marked) {
  const places = placesOf(tree, shown);
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + 54;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + MARGIN;
  const dots = [...places].map(([node, place]) => dot(tree, node, place, marked.includes(node)));
  const attributes = { class: "tree", role: "img", "aria-label": "The game's tree", width, height };
  return svg("svg", attributes, links(marked, places), edges(tree, places), dots);
}

/** A few of the nodes, spread evenly from the first to the last. */
function aFewOf(nodes) {
  const step = (nodes.length - 1) / (FEW_HISTORIES - 1);
  return [...new Set(range(FEW_HISTORIES).map((index) => nodes[Math.round(index * step)]))];
}

export function infosetsView(view, { tree, unit, players }) {
  const said = status();
  const picture = html("div", { class: "scrolls", tabindex: 0 });
  const isWhole = tree.player.length <= WHOLE_TREE;

  function choose({ nodes }) {
    const marked = isWhole ? nodes : aFewOf(nodes);
    const near = marked.flatMap((node) => [...tree.path(node), ...tree.below(node)]);
    show(picture, drawing(tree, new Set(isWhole ? range(tree.player.length) : near), marked));
    const count =
      nodes.length === 1 ? "one history, so nothing is hidden" : `${nodes.length} histories`;
    const drawn =
      marked.length < nodes.length ? `the paths to ${marked.length} of them` : "its paths";
    const part = isWhole ? "" : ` The tree is large, so only ${drawn} are drawn.`;
    show(said, `This set holds ${count}.${part}`);
  }

  const named = players.flatMap((name, player) =>
    name === `player ${player}` ? [] : `${player} is ${name}`,
  );
  const key = [
    "Squares are chance, and a circle shows who acts",
    named.length ? `: ${listing(named)}. ` : ". ",
    tree.deal ? `The first moves deal to ${listing(players)}, in that order. ` : "",
    `The chosen set is filled in and joined. Results are ${players[0]}'s, in ${unit}.`,
  ];
  const chooser = tree.chooser("Information set", choose);
  show(view, chooser, said, picture, html("p", { class: "note" }, key));
}
