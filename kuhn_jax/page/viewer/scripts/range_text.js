// A range as text that other solvers read, as `range_text` writes it in Python. A test holds the two
// together. The page makes the text itself, since ready texts would make its file much larger.

const rounded = (weight) => Number(weight.toFixed(4));
const entry = (name, weight) => (weight < 1 ? `${name}:${weight}` : name);

/** The range with which a player gets to the node; or the part of it that takes an `action`. */
export function rangeText({ node, data }, player, action = null) {
  const weights = new Map();
  for (const combo of node.ranges[player].combos) {
    const taken = action === null ? 1 : combo.frequencies[action];
    weights.set(combo.name, rounded(combo.share * taken));
  }
  const board = node.board.match(/../g);
  const hands = data.handNames.map(() => []);
  data.comboNames.forEach((name, number) => {
    const isBlocked = board.some((card) => name.includes(card));
    if (!isBlocked)
      hands[data.comboCells[number]].unshift({ name, weight: weights.get(name) ?? 0 });
  });

  // A hand is written whole where all its combos weigh the same.
  const entries = hands.flatMap((combos, cell) => {
    const isEven = new Set(combos.map((combo) => combo.weight)).size === 1;
    return isEven ? { name: data.handNames[cell], weight: combos[0].weight } : combos;
  });
  return entries
    .filter(({ weight }) => weight > 0)
    .map(({ name, weight }) => entry(name, weight))
    .join(",");
}
