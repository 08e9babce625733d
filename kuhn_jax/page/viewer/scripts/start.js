// The viewer of a hold'em spot. It loads the node that the address names, and lays out its parts.

import { addressOf, readAddress } from "address.js";
import { classesPanel } from "classes.js";
import { hideCopiedText } from "copying.js";
import { html, show } from "dom.js";
import { rangePanel } from "grid.js";
import { handPanel } from "hand.js";
import { actionTiles, headline, situation } from "line.js";
import { cardPicker, nextCardsTable } from "next_cards.js";
import { loadNode } from "source.js";

export function start(data) {
  const root = document.querySelector(".view");

  // Every part is drawn from this. `line`, `hand` and `mode` are as in the address.
  const view = { data, node: null, ...readAddress(), choose, link };

  /** Change the hand or the mode. Neither is a step that Back should undo. */
  function choose(changes) {
    Object.assign(view, changes);
    const focused = document.activeElement.id;
    draw();
    document.getElementById(focused || "headline").focus({ preventScroll: true });
    history.replaceState("visited", "", addressOf(view));
  }

  function link(line, attributes, ...children) {
    return html("a", { href: addressOf({ ...view, line }), ...attributes }, children);
  }

  function draw() {
    const { hand } = view;
    const shownHand = data.handNames.includes(hand) ? hand : firstHand(view);
    show(root, layout({ ...view, hand: shownHand }));
  }

  async function followAddress() {
    const address = readAddress();
    // Back returns to an earlier node, but with the hand and the mode that are chosen now.
    const wasVisited = history.state === "visited" && view.node !== null;
    const wanted = wasVisited ? { line: address.line } : address;
    const isStillWanted = () => readAddress().line === address.line;
    root.setAttribute("aria-busy", true);
    try {
      const node = await loadNode(data, address.line);
      if (!isStillWanted()) return;
      hideCopiedText();
      choose({ ...wanted, node });
    } catch (error) {
      if (!isStillWanted()) return;
      const warning = html("p", { class: "warning", role: "alert" }, error.message);
      show(root, warning, link("", {}, "Go to the start"));
    }
    root.setAttribute("aria-busy", false);
  }

  window.addEventListener("hashchange", followAddress);
  followAddress();
}

/** Until the reader chooses a hand, the first one in the larger grid is shown. */
function firstHand({ node, data }) {
  return node.ranges[node.player ?? 0].hands[0]?.name ?? data.handNames[0];
}

/** Three columns: the range of whoever acts, the moves with the chosen hand, and the other range. */
function layout(view) {
  const { node } = view;
  const first = node.player ?? 0;
  const second = 1 - first;
  const moves = html(
    "section",
    { class: "moves" },
    headline(view),
    node.kind === "decision" && actionTiles(view),
    node.kind === "deal" && cardPicker(view),
  );
  const middle = [
    moves,
    node.kind === "deal" && nextCardsTable(view),
    handPanel(view, [first, second]),
  ];
  const side = (player) => [rangePanel(view, player), classesPanel(view, player)];
  return [
    situation(view),
    html(
      "div",
      { class: `columns ${node.kind}` },
      html("div", { class: "middle" }, middle),
      html("div", { class: "first" }, side(first)),
      html("div", { class: "second" }, side(second)),
    ),
  ];
}
