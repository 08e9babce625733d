// A range by hand class: sets, top pairs, draws and so on.

import { actionColors } from "colors.js";
import { html, table } from "dom.js";
import { actionsOf } from "grid.js";
import { amount } from "numbers.js";
import { capitalized, mixText, SEATS, share, strategyBar } from "parts.js";

const ROOM_FOR_A_NUMBER = 0.2;

export function classesPanel({ node, data }, player) {
  const { classes } = node.ranges[player];
  if (!classes.length) return null;
  const actions = actionsOf(node, player);
  const header = [`${SEATS[player]}'s hands`, "Share", "Equity", "EV"];
  if (actions.length) header.push("Strategy");

  function row(group) {
    const cells = [capitalized(group.name), share(group.share), share(group.equity)];
    cells.push(amount(group.ev));
    if (actions.length) cells.push(strategy(actions, group.frequencies));
    return cells;
  }

  // A hand with a draw also has a made class, so the draws stand apart at the foot.
  const draws = classes.filter((group) => data.draws.includes(group.name));
  const made = classes.filter((group) => !draws.includes(group));
  return html(
    "section",
    { class: "classes", id: `${SEATS[player].toLowerCase()}-classes` },
    table(header, made.map(row), draws.map(row)),
  );
}

function strategy(actions, frequencies) {
  const label = (frequency) => frequency >= ROOM_FOR_A_NUMBER && Math.round(100 * frequency);
  const bar = strategyBar(actionColors(actions), frequencies, label);
  bar.title = mixText(actions, frequencies);
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", bar.title);
  return bar;
}
