// Any decision as a table: beliefs, what each action pays in each case, and their sums.

import { html, show, table } from "dom.js";
import { percent, signed } from "numbers.js";
import { last } from "words.js";

const FEW_CASES = 8;
const UNREACHED = "The strategy almost never gets here, so this belief is only a guess.";

/** What the player cannot see at a node: the others' hands, or else the whole history. */
function hiddenState(tree, player, node) {
  if (!tree.deal) return tree.history(node) || "the start";
  const others = tree.hands(node).filter((_, holder) => holder !== player);
  return others.map((hand) => tree.deal.faces[hand]).join(" and ");
}

/** The cases that the player thinks possible. Of many, neighbouring hands that pay alike are one. */
function cases(tree, player, nodes) {
  const mayMerge = tree.deal && tree.infosets.length === 2 && nodes.length > FEW_CASES;
  const found = [];
  for (const node of nodes) {
    const state = hiddenState(tree, player, node);
    const belief = tree.belief[node];
    const isPossible = belief > 1e-6;
    const pays = tree.below(node).map((child) => signed(tree.values[player][child]));
    const before = last(found);
    if (mayMerge && before?.isPossible === isPossible && before.pays.join() === pays.join()) {
      before.to = state;
      before.belief += belief;
    } else {
      found.push({ from: state, belief, isPossible, pays });
    }
  }
  return found.filter(({ isPossible }) => isPossible);
}

export function decisionTable(view, { tree, unit }) {
  const body = html("div");
  function choose({ player, infoset, nodes }) {
    const options = tree.below(nodes[0]);
    const header = [tree.deal ? "Against" : "History", "Belief", ...options.map(tree.moveName)];
    const rows = cases(tree, player, nodes).map(({ from, to, belief, pays }) => [
      to ? `${from} to ${to}` : from,
      percent(belief),
      ...pays,
    ]);
    const played = tree.locked.includes(nodes[0]) ? "Locked to" : "Played";
    const totals = [
      [`Worth, in ${unit}`, "", ...tree.worth(player, infoset).map(signed)],
      [played, "", ...options.map((child) => percent(tree.probability[child]))],
    ];
    const doubt = !tree.infosets[player][infoset].onPath && html("p", { class: "note" }, UNREACHED);
    show(body, table(header, rows, totals), doubt);
  }
  show(view, tree.chooser("Decision", choose), body);
}
