// Strategies: a bar for each hand, or regions on a line where the hands are many.
// Mixes are in thousandths. Each action has a pattern as well as a colour, and is named in words.

import { html, menu, show, sum } from "dom.js";
import { percent } from "numbers.js";
import { mixText, segments, swatch } from "mixes.js";

const FEW_HANDS = 13;
const ROWS_AT_ONCE = 18;

function bars({ hands, actions, looks }, mixes) {
  return mixes.map((mix, k) =>
    html(
      "div",
      { class: "hand" },
      html("b", {}, hands[k]),
      html("div", { class: "bar" }, mix && segments(looks, mix)),
      html("small", {}, mix ? mixText(actions, mix) : "never gets here"),
    ),
  );
}

function regionsText({ hands, actions }, mixes) {
  const runs = [];
  mixes.forEach((mix, k) => {
    const used = mix && actions.filter((_, action) => mix[action] > 5);
    const what = used ? used.join(" or ") : "never here";
    if (runs.at(-1)?.what !== what) runs.push({ what, from: hands[k] });
    runs.at(-1).to = hands[k];
  });
  if (runs.length > 8) return `${runs.length} regions`;
  return runs
    .map(({ what, from, to }) => `${from === to ? from : `${from}–${to}`} ${what}`)
    .join(" · ");
}

function line(decision, mixes) {
  const layers = decision.looks.map((look, action) => {
    const corners = mixes.flatMap((mix, k) => {
      const top = `${100 - (mix ? sum(mix.slice(action)) / 10 : 0)}%`;
      return [k, k + 1].map((edge) => `${(100 * edge) / mixes.length}% ${top}`);
    });
    return html("div", {
      class: `look-${look}`,
      style: `clip-path:polygon(0 100%,${corners},100% 100%)`,
    });
  });
  const ends = [`${decision.hands[0]}, weakest`, `strongest, ${decision.hands.at(-1)}`];
  return [
    html("div", { class: "line" }, layers),
    html(
      "div",
      { class: "ends" },
      ends.map((end) => html("small", {}, end)),
    ),
    html("small", {}, regionsText(decision, mixes)),
  ];
}

/** One decision, with a column for each of `columns`: a caption and the hands' mixes. */
export function decisionView(decision, columns) {
  const draw = decision.hands.length > FEW_HANDS ? line : bars;
  const key = decision.actions.map((name, k) => html("span", {}, swatch(decision.looks[k]), name));
  const column = ([caption, mixes]) =>
    html("div", {}, caption && html("i", {}, caption), draw(decision, mixes));
  return html(
    "div",
    { class: "decision" },
    html("h4", {}, decision.title),
    html("div", { class: "key" }, key),
    html("div", { class: "columns" }, columns.map(column)),
  );
}

/** All decisions, a screenful at a time. `draw` takes columns: a caption and whole tables. */
export function strategyView(layout) {
  const pages = [];
  let rows = Infinity;
  layout.forEach(({ hands }, k) => {
    const own = hands.length > FEW_HANDS ? 3 : Math.max(hands.length, 2);
    rows += own;
    if (rows > ROWS_AT_ONCE) {
      pages.push([]);
      rows = own;
    }
    pages.at(-1).push(k);
  });
  const cards = html("div", { class: "decisions" });
  let [page, shown] = [0, []];
  function draw(columns) {
    shown = columns;
    const at = (k) => columns.map(([caption, tables]) => [caption, tables[k]]);
    show(
      cards,
      pages[page].map((k) => decisionView(layout[k], at(k))),
    );
  }
  const names = pages.map((own) => `${own[0] + 1}–${own.at(-1) + 1}: ${layout[own[0]].title}, …`);
  const turn = (k) => {
    page = k;
    draw(shown);
  };
  const chooser = pages.length > 1 && menu(`Decisions, of ${layout.length}`, names, 0, turn);
  return { node: html("div", {}, chooser, cards), draw };
}
