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

// The state of an entry in the browser's history that this page has shown before.
const VISITED = "visited";

export function start(data) {
  const root = document.querySelector(".view");

  // Every part is drawn from this. `line`, `hand` and `mode` are as in the address.
  const view = { data, node: null, ...readAddress(), choose, link };

  /** Change the hand or the mode. Neither is a step that Back should undo. */
  function choose(changes) {
    Object.assign(view, changes);
    const focusedId = document.activeElement.id;
    const isHand = data.handNames.includes(view.hand);
    show(root, layout({ ...view, hand: isHand ? view.hand : fullestHand(view) }));
    document.getElementById(focusedId)?.focus({ preventScroll: true });
    history.replaceState(VISITED, "", addressOf(view));
  }

  function link(line, attributes, ...children) {
    return html("a", { href: addressOf({ ...view, line }), ...attributes }, children);
  }

  async function followAddress() {
    const address = readAddress();
    root.inert = true;
    const loaded = await loadNode(data, address.line).then(
      (node) => ({ node }),
      (error) => ({ error }),
    );
    if (readAddress().line !== address.line) return; // The reader has moved on meanwhile.
    root.inert = false;
    hideCopiedText();
    if (loaded.error) {
      const warning = html("p", { class: "warning", role: "alert" }, loaded.error.message);
      show(root, warning, link("", {}, "Go to the start"));
      return;
    }

    // Back returns to an earlier node, but with the hand and the mode that are chosen now.
    const isFirst = view.node === null;
    const isReturn = history.state === VISITED && !isFirst;
    choose({ ...(isReturn ? { line: address.line } : address), node: loaded.node });
    if (!isFirst) document.getElementById("headline").focus();
  }

  window.addEventListener("hashchange", followAddress);
  followAddress();
}

/** Until the reader chooses a hand, the page shows the one of which the most gets here. */
function fullestHand({ node, data }) {
  const { hands } = node.ranges[node.player ?? 0];
  const fullest = Math.max(...hands.map((hand) => hand.share));
  return hands.find((hand) => hand.share === fullest)?.name ?? data.handNames[0];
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
