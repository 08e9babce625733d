// Where nodes come from: the file itself, or else the server. viewer/nodes.py writes them.

/** The node at a line. If there is none, the error's message tells the reader why. */
export async function loadNode(data, line) {
  const node = await (data.nodes ? fromTheFile(data, line) : fromTheServer(line));
  for (const range of node.ranges) {
    range.hands = rowsOf(range.hands);
    range.classes = rowsOf(range.classes);
    range.combos = rowsOf(range.combos).map((combo) => ({
      ...combo,
      name: data.comboNames[combo.number],
      hand: data.handNames[data.comboCells[combo.number]],
    }));
  }
  return node;
}

function fromTheFile({ nodes, solutionName }, line) {
  if (!Object.hasOwn(nodes, line)) {
    const rest = solutionName ? ` For every node, run: kuhn-jax explore "${solutionName}"` : "";
    throw new Error(`This file does not hold the line “${line}”.${rest}`);
  }
  const bytes = Uint8Array.from(atob(nodes[line]), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}

async function fromTheServer(line) {
  const reply = await fetch(`node?${new URLSearchParams({ line })}`).catch(() => {
    throw new Error("The server has stopped. Run kuhn-jax explore again, and open its address.");
  });
  if (!reply.ok) throw new Error(`There is no such node: ${await reply.text()}`);
  return reply.json();
}

/** Tables arrive as columns, and are used as rows. */
function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) =>
    Object.fromEntries(names.map((name) => [name, columns[name][row]])),
  );
}
