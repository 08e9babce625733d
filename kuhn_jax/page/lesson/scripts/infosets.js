// An information set, marked on the game's tree.

import { html, range, show, status, svg } from "dom.js";
import { signed } from "numbers.js";
import { CHANCE, TERMINAL } from "tree.js";

const [WHOLE_TREE, FEW_HISTORIES] = [90, 4];
const [ROW, LETTER, MARGIN] = [22, 6.8, 14];

const clipped = (name) => (name.length > 14 ? `${name.slice(0, 13)}…` : name);

function drawing(tree, shown, marked) {
  const [places, edges] = [new Map(), []];
  const longest = Math.max(...[...shown].map((node) => clipped(tree.moveName(node)).length));
  const column = 20 + LETTER * Math.max(longest, 5);
  let rows = 0;
  function place(node, depth) {
    const children = tree.below(node).filter((child) => shown.has(child));
    const heights = children.map((child) => place(child, depth + 1));
    const y = children.length ? (heights[0] + heights.at(-1)) / 2 : MARGIN + 4 + ROW * rows++;
    const x = MARGIN + depth * column;
    places.set(node, [x, y]);
    children.forEach((child, k) => {
      const name = tree.moveName(child);
      edges.push(
        svg("path", { d: `M${x} ${y}V${heights[k]}h${column}` }),
        svg("text", { x: x + 10, y: heights[k] - 3 }, svg("title", {}, name), clipped(name)),
      );
    });
    return y;
  }
  place(0, 0);

  const dots = [...places].map(([node, [x, y]]) => {
    const mover = tree.player[node];
    if (mover === TERMINAL)
      return svg("text", { class: "pays", x: x + 3, y: y + 4 }, signed(tree.values[0][node]));
    if (mover === CHANCE) return svg("rect", { x: x - 4, y: y - 4, width: 8, height: 8 });
    const kind = marked.includes(node) ? "mover marked" : "mover";
    const label = svg("text", { x, y: y + 4, "text-anchor": "middle" }, String(mover));
    return svg("g", { class: kind }, svg("circle", { cx: x, cy: y, r: 8 }), label);
  });
  const ends = marked.map((node) => places.get(node)).sort((a, b) => a[1] - b[1]);
  const links = ends.slice(1).map(([x, y], k) => {
    const [fromX, fromY] = ends[k];
    return svg("path", {
      class: "link",
      d: `M${fromX} ${fromY}Q${Math.max(x, fromX) + 50} ${(y + fromY) / 2} ${x} ${y}`,
    });
  });
  const width = Math.max(...[...places.values()].map(([x]) => x)) + 34;
  const size = { width, height: 2 * MARGIN + ROW * (rows - 1) + 4 };
  return svg(
    "svg",
    { class: "tree", role: "img", "aria-label": "The game's tree", ...size },
    links,
    edges,
    dots,
  );
}

export function infosetsView(view, { tree, featured, unit }) {
  const [said, picture] = [status(), html("div", { class: "scrolls", tabindex: 0 })];
  function choose(player, infoset) {
    const nodes = tree.members[player][infoset];
    const isWhole = tree.player.length <= WHOLE_TREE;
    const spread = range(FEW_HISTORIES).map((k) =>
      Math.round((k * (nodes.length - 1)) / (FEW_HISTORIES - 1)),
    );
    const marked = isWhole ? nodes : [...new Set(spread)].map((k) => nodes[k]);
    const near = marked.flatMap((node) => [...tree.path(node), ...tree.below(node)]);
    show(picture, drawing(tree, new Set(isWhole ? range(tree.player.length) : near), marked));
    const count =
      nodes.length === 1 ? "one history, so nothing is hidden" : `${nodes.length} histories`;
    const part = isWhole ? "" : ` Of the large tree, the paths to ${marked.length} are drawn.`;
    show(said, `Player ${player}'s “${tree.infosets[player][infoset]}” holds ${count}.${part}`);
  }
  const key = `Squares are chance, and circles the player who acts. Those of the chosen set are filled in and joined. Results are player 0's, in ${unit}.`;
  show(
    view,
    tree.chooser("Information set", featured, choose),
    said,
    picture,
    html("p", { class: "note" }, key),
  );
  choose(...featured);
}
