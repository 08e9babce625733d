// The history tree, with the links that its breadth-first lists leave out.

import { menu, range, sum } from "dom.js";
import { capitalized } from "words.js";

export const CHANCE = -1;
export const TERMINAL = -2;

export function linkedTree(lists, players) {
  const firstChild = [];
  const parent = [0];
  // For each player and infoset, its nodes.
  const members = lists.infosets.map((own) => own.map(() => []));
  lists.children.forEach((count, node) => {
    firstChild.push(parent.length);
    for (let child = 0; child < count; child++) parent.push(node);
    if (lists.player[node] >= 0) members[lists.player[node]][lists.infoset[node]].push(node);
  });

  const below = (node) => range(lists.children[node]).map((choice) => firstChild[node] + choice);
  const path = (node) => (node === 0 ? [] : [...path(parent[node]), node]);
  const isDeal = (node) => lists.deal && node > 0 && node < lists.deal.hand.length;
  const moveName = (node) =>
    isDeal(node) ? lists.deal.faces[lists.deal.hand[node]] : lists.names[lists.move[node]];
  const mover = (node) => lists.player[parent[node]];
  const infosetAt = (node) => lists.infosets[lists.player[node]][lists.infoset[node]];

  /** Each player's hand at a node. The first moves of a game with a deal give them out. */
  const hands = (node) =>
    path(node)
      .slice(0, players.length)
      .map((step) => lists.deal.hand[step]);

  /** All moves up to a node, with who made them. */
  function history(node) {
    const told = (step) => `${players[mover(step)] ?? "chance"}: ${moveName(step)}`;
    return path(node).map(told).join(" → ");
  }

  /** What each action is worth at an infoset, by the player's beliefs. */
  function worth(player, infoset) {
    const nodes = members[player][infoset];
    const values = lists.values[player];
    return range(lists.children[nodes[0]]).map((action) =>
      sum(nodes.map((node) => lists.belief[node] * values[firstChild[node] + action])),
    );
  }

  const infosetName = ({ player, infoset }) =>
    `${capitalized(players[player])}, ${lists.infosets[player][infoset].situation}`;

  /** A menu of the infosets that can come up, which starts at the featured one. */
  function chooser(label, onchange) {
    const all = members
      .flatMap((own, player) => own.map((nodes, infoset) => ({ player, infoset, nodes })))
      .filter(({ nodes }) => nodes.some((node) => lists.belief[node] > 0));
    const { player, infoset } = lists.featured;
    const first = all.findIndex((own) => own.player === player && own.infoset === infoset);
    onchange(all[first]);
    return menu(label, all.map(infosetName), first, (chosen) => onchange(all[chosen]));
  }

  const links = { below, path, moveName, mover, infosetAt, hands, history };
  return { ...lists, ...links, worth, infosetName, chooser };
}
