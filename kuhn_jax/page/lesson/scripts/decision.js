// Any decision as a table: beliefs, what each action pays in each case, and their sums.

import { html, show, table } from "dom.js";
import { percent, signed } from "numbers.js";

/** The cases that the player thinks possible. Of many, neighbours that pay alike are one. */
function cases(tree, player, nodes) {
  const found = [];
  for (const node of nodes) {
    const [name, belief] = [tree.names[tree.state[node]], tree.belief[node]];
    const pays = tree.below(node).map((child) => signed(tree.values[player][child]));
    const last = found.at(-1);
    if (
      nodes.length > 8 &&
      tree.hands &&
      last?.pays.join() === pays.join() &&
      !last.belief === !belief
    ) {
      Object.assign(last, { to: name, belief: last.belief + belief });
    } else found.push({ from: name, belief, pays });
  }
  return found.filter(({ belief }) => belief > 1e-6);
}

export function decisionTable(view, { tree, featured, unit }) {
  const body = html("div");
  function choose(player, infoset) {
    const nodes = tree.members[player][infoset];
    const options = tree.below(nodes[0]);
    const rows = cases(tree, player, nodes).map(({ from, to, belief, pays }) => [
      to ? `${from}–${to}` : from,
      percent(belief),
      ...pays,
    ]);
    const totals = [
      [`Worth, in ${unit}`, "", ...tree.worth(player, infoset).map(signed)],
      ["Played", "", ...options.map((child) => percent(tree.probability[child]))],
    ];
    const header = [tree.hands ? "Against" : "History", "Belief", ...options.map(tree.moveName)];
    const unreached =
      "The strategy almost never gets here, so this belief is a guess, and no deduction.";
    show(
      body,
      table(header, rows, totals),
      !tree.onPath[player][infoset] && html("p", { class: "note" }, unreached),
    );
  }
  show(view, tree.chooser("Decision", featured, choose), body);
  choose(...featured);
}
