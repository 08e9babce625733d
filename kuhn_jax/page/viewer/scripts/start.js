// A hold'em spot: the line so far, the moves from here, the 13 × 13 grid, and one hand's EVs.

import { button, html, range, show, sum, table } from "dom.js";
import { amount, percent } from "numbers.js";
import { mixText, segments, swatch } from "mixes.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** For each cell: which of the node's combos it has, the share that arrives, and their mean mix. */
function cellsAt(node, { combos, cells }) {
  const board = node.board.match(/../g);
  const found = range(169).map(() => ({ live: 0, members: [] }));
  combos.forEach((name, combo) => {
    found[cells[combo]].live += board.some((card) => name.includes(card)) ? 0 : 1;
  });
  for (const [k, combo] of node.combos.entries()) found[cells[combo]].members.push(k);
  return found.map(({ live, members }) => {
    const weight = sum(members.map((k) => node.weights[k]));
    const mean = (action) =>
      Math.round(sum(members.map((k) => node.weights[k] * node.mixes[k][action])) / weight);
    return {
      members,
      share: live && weight / live,
      mix: weight ? range(node.actions.length).map(mean) : [],
    };
  });
}

function handDetails(node, name, { members }, combos) {
  if (!members.length) return html("p", {}, `${name} does not get here.`);
  const cell = (k, action) => [
    amount(node.values[k][action]),
    html("small", {}, percent(node.mixes[k][action] / 1000)),
  ];
  const rows = members.map((k) => [
    [combos[node.combos[k]], html("small", {}, `weight ${percent(node.weights[k])}`)],
    ...node.actions.map((_, action) => cell(k, action)),
  ]);
  const note = "Each action's EV in chips from here on, over how often it is taken.";
  return [table([name, ...node.actions], rows), html("p", { class: "note" }, note)];
}

function gridView(node, data, state) {
  const [cells, details] = [cellsAt(node, data), html("div", { "aria-live": "polite" })];
  const buttons = cells.map(({ share, mix }, k) => {
    const height = `height:${100 * Math.min(share, 1)}%`;
    const face = [
      html("span", { class: "bar", style: height }, segments(node.looks, mix)),
      html("b", {}, data.hands[k]),
    ];
    const told = share ? `${percent(share)} gets here; ${mixText(node.actions, mix)}` : "not here";
    const label = `${data.hands[k]}: ${told}`;
    return button(face, () => choose(k), {
      class: share ? "" : "absent",
      "aria-label": label,
      title: label,
    });
  });
  function choose(cell) {
    state.cell = cell;
    for (const [k, own] of buttons.entries()) {
      own.tabIndex = k === cell ? 0 : -1;
      own.setAttribute("aria-pressed", k === cell);
    }
    show(details, handDetails(node, data.hands[cell], cells[cell], data.combos));
  }
  function onkeydown(event) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [row, column] = [Math.floor(state.cell / 13), state.cell % 13].map(
      (x, k) => (x + ARROWS[event.key][k] + 13) % 13,
    );
    choose(13 * row + column);
    buttons[state.cell].focus();
  }
  choose(
    cells[state.cell]?.share
      ? state.cell
      : Math.max(
          cells.findIndex(({ share }) => share),
          0,
        ),
  );
  const grid = html(
    "div",
    { class: "grid", role: "group", "aria-label": "Hands", onkeydown },
    buttons,
  );
  return html("div", { class: "range" }, grid, details);
}

export function start(data) {
  const [view, state] = [document.querySelector("#walk .view"), { cell: -1 }];

  /** `line` is the steps so far, each a name and the node that it led to. */
  function go(line, focus = true) {
    const node = data.nodes[line.at(-1).node];
    const follow = (name, k) => () => go([...line, { name, node: node.children[k] }]);
    const crumbs = line.map(({ name }, k) =>
      button(
        name,
        () => go(line.slice(0, k + 1)),
        k === line.length - 1 ? { "aria-current": "step" } : {},
      ),
    );
    const seat = data.seats[node.player];
    const moves =
      node.rivers?.map((card, k) => button(card, follow(card, k))) ??
      (node.actions ?? []).map((name, k) => {
        const often = node.frequencies[k] === null ? "" : ` · ${percent(node.frequencies[k])}`;
        return button([swatch(node.looks[k]), name, often], follow(`${seat} ${name}`, k));
      });
    const what = node.ends ?? (node.rivers ? "Choose the river" : `${seat} to act`);
    const heading = html("h3", { tabindex: -1 }, `${what}. The pot is ${amount(node.pot)}.`);
    const rare = "Play hardly gets here, so the accuracy above says little about this decision.";
    show(
      view,
      html(
        "div",
        { class: "controls crumbs", role: "group", "aria-label": "The line so far" },
        crumbs,
      ),
      heading,
      node.reach < 1e-4 && html("p", { class: "warning" }, rare),
      html("div", { class: "controls choices" }, moves),
      seat && gridView(node, data, state),
    );
    if (focus) heading.focus({ preventScroll: true });
  }
  go([{ name: "Start", node: 0 }], false);
}
