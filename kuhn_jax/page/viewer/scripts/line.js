// The top of the page: the board and the pot, the line so far, and what can happen next.

import { lineAfter, MODES } from "address.js";
import { actionColors } from "colors.js";
import { copyButton } from "copying.js";
import { button, html } from "dom.js";
import { capitalized, card, cards, chips, moveText, potPart, SEATS, share } from "parts.js";
import { rangeText } from "range_text.js";

const ENDINGS = {
  showdown: "Showdown",
  "all in": "All in, and called: showdown",
  "oop wins": "IP folds, and OOP wins",
  "ip wins": "OOP folds, and IP wins",
};

export function situation(view) {
  const { node } = view;
  const modes = Object.entries(MODES).map(([mode, name]) =>
    button(name, () => view.choose({ mode }), {
      id: `show-${mode}`,
      "aria-pressed": mode === view.mode,
    }),
  );
  return html(
    "div",
    { class: "situation" },
    html("span", { class: "board" }, cards(node.board)),
    html("span", { class: "pot" }, "Pot ", html("b", {}, chips(node.pot))),
    html("nav", { "aria-label": "The line so far" }, stepsSoFar(view)),
    html("div", { class: "modes", role: "group", "aria-label": "What the grids show" }, modes),
  );
}

function stepsSoFar(view) {
  const links = [view.link("", {}, "Start")];
  let line = "";
  for (const step of view.node.steps) {
    line = lineAfter(line, step.word);
    links.push(view.link(line, {}, stepLabel(step)));
  }
  links.at(-1).setAttribute("aria-current", "step");
  return links;
}

function stepLabel(step) {
  if (step.isCard) return card(step.word);
  return [`${SEATS[step.player]} ${moveText(step)}`, step.isLocked && [" ", lockedMark()]];
}

export const lockedMark = () => html("span", { class: "locked" }, "locked");

/** What happens at the node, and whatever the reader must know before trusting its numbers. */
export function headline({ node, data }) {
  const isLocked = node.kind === "decision" && node.lockedCombos.length > 0;
  return [
    html(
      "h2",
      { id: "headline", tabindex: -1 },
      whatHappens(node, data),
      isLocked && [" ", lockedMark()],
    ),
    isLocked && html("p", { class: "warning" }, lockNote(node)),
    html("p", { class: "warning" }, reachNote(node)),
  ];
}

function whatHappens(node, data) {
  if (node.kind === "decision") return `${SEATS[node.player]} to act`;
  // A file with only the first street compares the next cards, but none of them can be chosen.
  if (node.kind === "deal" && data.solutionName) return `All ${node.street}s`;
  if (node.kind === "deal") return `Choose the ${node.street}`;
  return ENDINGS[node.result];
}

function lockNote(node) {
  const { combos } = node.ranges[node.player];
  const locked = combos.filter((combo) => node.lockedCombos.includes(combo.number));
  if (locked.length === combos.length) return "This strategy was set by a lock, and not solved.";
  return `A lock sets the strategy of ${locked.length} of these ${combos.length} combos.`;
}

function reachNote(node) {
  if (!node.isReached) return "Play never gets here, so this node has no frequencies or totals.";
  if (node.isRare) return "Play hardly gets here, so these numbers may be far from solved.";
  return "";
}

export function actionTiles(view) {
  const { actions, player } = view.node;
  const colors = actionColors(actions);
  const tiles = actions.map((action, k) => {
    const link = view.link(
      lineAfter(view.line, action.name),
      { style: `background:${colors[k]}` },
      html("span", {}, capitalized(action.text)),
      html("small", {}, potPart(action)),
      action.frequency !== null && html("b", {}, share(action.frequency)),
    );
    const what = `${SEATS[player]}'s range for “${action.text}”`;
    const range = view.node.isReached ? rangeText(view, player, k) : "";
    return html("li", {}, link, copyButton("Copy", what, range));
  });
  return html("ul", { class: "actions" }, tiles);
}
