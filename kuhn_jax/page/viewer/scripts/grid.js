// One player's range: its totals, and its 13 × 13 grid.

import { actionColors, heatColor, NEUTRAL, scaleOf } from "colors.js";
import { copyButton } from "copying.js";
import { button, html } from "dom.js";
import { amount } from "numbers.js";
import { chips, figures, mixText, SEATS, share, strategyBar } from "parts.js";
import { rangeText } from "range_text.js";

const SIDE = 13;
const ARROWS = {
  ArrowLeft: { down: 0, right: -1 },
  ArrowRight: { down: 0, right: 1 },
  ArrowUp: { down: -1, right: 0 },
  ArrowDown: { down: 1, right: 0 },
};
// A range in which no hand has this much left would look empty, so it is drawn larger.
const THIN_RANGE = 0.25;

/**
 * The actions whose frequencies are shown for a player. Only the one who is to act has any. Where
 * play never gets, the solver had nothing to learn from, so its frequencies there are left out.
 */
export function actionsOf(node, player) {
  return node.player === player && node.isReached ? node.actions : [];
}

export function rangePanel(view, player) {
  const range = view.node.ranges[player];
  const seat = SEATS[player];
  const totals = figures({
    Stack: chips(view.node.stacks[player]),
    EV: amount(range.ev),
    Equity: share(range.equity),
    EQR: share(range.realization),
    Combos: amount(range.weight, 4, 0),
  });
  return html(
    "section",
    { class: "range", id: `${seat.toLowerCase()}-range` },
    html("div", { class: "totals" }, html("h3", {}, seat), totals),
    range.hands.length
      ? grid(view, player)
      : html("p", { class: "empty" }, `No hand of ${seat}'s gets here.`),
  );
}

function grid(view, player) {
  const { handNames } = view.data;
  const range = view.node.ranges[player];
  const fullest = Math.max(...range.hands.map((hand) => hand.share));
  const fullCell = fullest < THIN_RANGE ? fullest : 1;
  const isHeatMap = view.mode === "ev" || view.mode === "equity";
  const drawFace = isHeatMap ? heatFace(view) : strategyFace(view, player, fullCell);
  const actions = actionsOf(view.node, player);
  const hands = new Map(range.hands.map((hand) => [hand.name, hand]));

  const cells = handNames.map((name) => {
    const hand = hands.get(name);
    const label = hand ? describe(hand, actions) : `${name}: not in the range`;
    const face = [hand && drawFace(hand), html("b", {}, name)];
    return button(face, () => view.choose({ hand: name }), {
      id: `${SEATS[player].toLowerCase()}-${name}`,
      class: hand ? "" : "absent",
      title: label,
      "aria-label": label,
      "aria-pressed": name === view.hand,
      tabindex: name === view.hand ? 0 : -1,
    });
  });

  function onkeydown(event) {
    const arrow = ARROWS[event.key];
    if (!arrow || event.altKey || event.metaKey) return;
    event.preventDefault();
    const from = cells.indexOf(event.target);
    const row = (Math.floor(from / SIDE) + arrow.down + SIDE) % SIDE;
    const column = (from + arrow.right + SIDE) % SIDE;
    cells[SIDE * row + column].focus();
    view.choose({ hand: handNames[SIDE * row + column] });
  }

  const label = `${SEATS[player]}'s range`;
  return [
    html("div", { class: "grid", role: "group", "aria-label": label, onkeydown }, cells),
    html(
      "p",
      { class: "under-grid" },
      html("small", {}, legend(view.mode, fullCell)),
      copyButton("Copy range", label, rangeText(view, player)),
    ),
  ];
}

/** A cell is filled as high as the share of its hand that gets here, except in "full" mode. */
function strategyFace(view, player, fullCell) {
  const colors = actionColors(actionsOf(view.node, player));
  return (hand) => {
    const bar = colors.length ? strategyBar(colors, hand.frequencies) : strategyBar([NEUTRAL], [1]);
    if (view.mode !== "full") bar.style.height = `${(100 * hand.share) / fullCell}%`;
    return bar;
  };
}

/** Both grids share one scale, so that a color means the same in each. */
function heatFace({ node, mode }) {
  const evs = node.ranges.flatMap((range) => range.hands.map((hand) => hand.ev));
  const heatOf = scaleOf(mode === "ev" ? evs : [0, 1]);
  return (hand) => [
    strategyBar([hand[mode] === null ? NEUTRAL : heatColor(heatOf(hand[mode]))], [1]),
    html("i", {}, mode === "ev" ? shortEv(hand.ev, node.pot) : shortEquity(hand.equity)),
  ];
}

/** A cell has room for four characters, and needs nothing finer than a thousandth of the pot. */
function shortEv(ev, pot) {
  if (ev === null) return amount(null);
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(pot)));
  const short = Number(ev.toFixed(decimals));
  if (Math.abs(short) >= 1000) return `${amount(short / 1000, 2, 0)}k`;
  return amount(short, short < 0 ? 2 : 3);
}

const shortEquity = (equity) => (equity === null ? amount(null) : `${Math.round(100 * equity)}%`);

function legend(mode, fullCell) {
  if (mode === "ev") return "Each hand's EV in chips";
  if (mode === "equity") return "Each hand's equity";
  if (mode === "full") return "Cells are full, whatever their weight";
  if (fullCell === 1) return "Height: how much of a hand gets here";
  return `Little gets here: a full cell is ${amount(100 * fullCell, 2, 0)}% of a hand`;
}

function describe(hand, actions) {
  const worth = `EV ${amount(hand.ev)}, equity ${share(hand.equity)}`;
  const parts = [`${share(hand.share)} gets here`, mixText(actions, hand.frequencies), worth];
  return `${hand.name}: ${parts.filter(Boolean).join("; ")}`;
}
