// The history tree, with the links that its breadth-first lists leave out.

import { menu, range, sum } from "dom.js";

export const [CHANCE, TERMINAL] = [-1, -2];

export function linked(lists) {
  const [first, parent] = [[], [0]];
  const members = lists.infosets.map((names) => names.map(() => []));
  lists.children.forEach((count, node) => {
    first.push(parent.length);
    for (let k = 0; k < count; k++) parent.push(node);
    if (lists.player[node] >= 0) members[lists.player[node]][lists.infoset[node]].push(node);
  });
  const below = (node) => range(lists.children[node]).map((k) => first[node] + k);
  const path = (node) => (node ? [...path(parent[node]), node] : []);
  const moveName = (node) => lists.names[lists.move[node]];

  /** What each action is worth at an infoset, by the player's beliefs. */
  function worth(player, infoset) {
    const [nodes, values] = [members[player][infoset], lists.values[player]];
    return range(lists.children[nodes[0]]).map((k) =>
      sum(nodes.map((node) => lists.belief[node] * values[first[node] + k])),
    );
  }

  /** A menu of all infosets. */
  function chooser(label, [player, infoset], onchange) {
    const all = members.flatMap((own, p) => own.map((_, k) => [p, k]));
    const names = all.map(([p, k]) => `Player ${p}: ${lists.infosets[p][k]}`);
    const chosen = all.findIndex(([p, k]) => p === player && k === infoset);
    return menu(label, names, chosen, (k) => onchange(...all[k]));
  }

  return { ...lists, members, below, path, moveName, worth, chooser };
}
