// The chosen hand, combo by combo. Each combo has a tile, so any number of actions fits the width.

import { actionColors } from "colors.js";
import { html } from "dom.js";
import { actionsOf } from "grid.js";
import { lockedMark } from "line.js";
import { amount } from "numbers.js";
import { cards, SEATS, share, strategyBar, swatch } from "parts.js";

export function handPanel(view, players) {
  return html(
    "section",
    { class: "hand" },
    players.map((player) => playersHand(view, player)),
  );
}

function playersHand({ node, hand }, player) {
  const combos = node.ranges[player].combos.filter((combo) => combo.hand === hand).reverse();
  if (!combos.length) {
    return html("h3", {}, html("small", {}, `${SEATS[player]} has no ${hand} here.`));
  }
  const heading = `${SEATS[player]} with ${hand}`;
  const actions = actionsOf(node, player);
  const tiles = combos.map((combo) => {
    const isLocked = node.player === player && node.lockedCombos.includes(combo.number);
    return comboTile(combo, actions, isLocked);
  });
  const note = actions.length > 0 && html("small", {}, " each action's frequency and EV");
  return [html("h3", {}, heading, note), html("ul", { class: "combos" }, tiles)];
}

function comboTile(combo, actions, isLocked) {
  const colors = actionColors(actions);
  const rows = actions.map((action, k) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, swatch(colors[k]), action.text),
      html("td", {}, share(combo.frequencies[k])),
      html("td", {}, amount(combo.values[k])),
    ),
  );
  const weight = html("small", {}, `weight ${amount(100 * combo.share, 3, 0)}%`);
  return html(
    "li",
    {},
    html("p", {}, html("span", {}, cards(combo.name)), isLocked && lockedMark(), weight),
    html(
      "p",
      {},
      html("span", {}, "EV ", html("b", {}, amount(combo.ev))),
      html("span", {}, "Equity ", html("b", {}, share(combo.equity))),
    ),
    rows.length > 0 && [strategyBar(colors, combo.frequencies), html("table", {}, rows)],
  );
}
