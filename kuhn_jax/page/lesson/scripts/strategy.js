// Strategies: a bar for each hand, or stretches of a line where the hands are many.
// Mixes are in thousandths. Each action has a pattern as well as a colour, and is named in words.

import { card } from "cards.js";
import { html, menu, show, sum } from "dom.js";
import { mixText, segments, swatch } from "mixes.js";
import { last } from "words.js";

const ROWS_AT_ONCE = 20;
const ROWS_OF_A_LINE = 3;

function bars({ hands, actions, looks, locked }, { mixes }) {
  // Without a colon, "bid 2" would run into its percentage.
  const names = actions.map((name) => (/\d$/.test(name) ? `${name}:` : name));
  return mixes.map((mix, hand) => {
    const play = mix ? mixText(names, mix) : "never gets here";
    return html(
      "div",
      { class: "hand" },
      hands[hand] ? card(hands[hand]) : html("span"),
      html("div", { class: "bar" }, mix && segments(looks, mix)),
      html("small", {}, play, locked.includes(hand) && html("b", {}, " (locked)")),
    );
  });
}

/** Each action is a layer as high as it and the later actions together, so the last lies in front. */
function line({ looks, ends }, { mixes, stretches }) {
  const layers = looks.map((look, action) => {
    const corners = mixes.flatMap((mix, hand) => {
      const height = mix ? sum(mix.slice(action)) / 10 : 0;
      return [hand, hand + 1].map((edge) => `${(100 * edge) / mixes.length}% ${100 - height}%`);
    });
    const style = `clip-path:polygon(0 100%,${corners.join(",")},100% 100%)`;
    return html("div", { class: `look-${look}`, style });
  });
  const endNames = ends.map((end) => html("small", {}, end));
  const items = stretches.map((stretch) => html("li", {}, stretch));
  return [
    html("div", { class: "line" }, layers),
    html("div", { class: "ends" }, endNames),
    html("ul", { class: "stretches" }, items),
  ];
}

/** One decision, with a column for each of `columns`: a `caption` and the `play` there. */
export function decisionView(decision, columns) {
  const draw = decision.ends ? line : bars;
  const key = decision.actions.map((name, action) =>
    html("span", {}, swatch(decision.looks[action]), name),
  );
  const column = ({ caption, play }) =>
    html("div", {}, caption && html("i", {}, caption), draw(decision, play));
  return html(
    "div",
    { class: "decision" },
    html("h4", {}, decision.title),
    html("div", { class: "key" }, key),
    html("div", { class: "columns" }, columns.map(column)),
  );
}

/** The numbers of the decisions, a screenful to a list. */
function screenfuls(layout) {
  const pages = [[]];
  let rowsUsed = 0;
  layout.forEach(({ hands, ends }, decision) => {
    const rows = ends ? ROWS_OF_A_LINE : Math.max(hands.length, 2);
    if (rowsUsed + rows > ROWS_AT_ONCE) {
      pages.push([]);
      rowsUsed = 0;
    }
    rowsUsed += rows;
    last(pages).push(decision);
  });
  return pages;
}

/** All decisions, a screenful at a time. `draw` takes columns: a `caption` and whole `tables`. */
export function strategyView(layout) {
  const pages = screenfuls(layout);
  const decisions = html("div", { class: "decisions" });
  let page = 0;
  let shown = [];

  function draw(columns) {
    shown = columns;
    const view = (decision) =>
      decisionView(
        layout[decision],
        columns.map(({ caption, tables }) => ({ caption, play: tables[decision] })),
      );
    show(decisions, pages[page].map(view));
  }

  function turnTo(chosen) {
    page = chosen;
    draw(shown);
  }

  const names = pages.map((own) => `${own[0] + 1}–${last(own) + 1}: ${layout[own[0]].title}, …`);
  const chooser = pages.length > 1 && menu(`Decisions, of ${layout.length}`, names, 0, turnTo);
  return { node: html("div", {}, chooser, decisions), draw };
}

export function wholeStrategyView(view, { layout, shown }) {
  const strategy = strategyView(layout);
  strategy.draw([{ tables: shown }]);
  show(view, strategy.node);
}
