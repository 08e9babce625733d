// The end of a street: four rows of cards to choose from, and a table that compares them.

import { lineAfter } from "address.js";
import { actionColors, scaleOf, shadeColor } from "colors.js";
import { button, html, show, table } from "dom.js";
import { amount } from "numbers.js";
import { capitalized, card, potPart, SEATS, SUITS, share, strategyBar, swatch } from "parts.js";

const RANKS = [..."AKQJT98765432"];

const movesOf = (node, player) => node.moves.filter((move) => move.player === player);

/** A link to a card's node. A file with only the first street has no such nodes. */
function cardLink(view, name, ...more) {
  if (view.data.solutionName) return html("span", {}, card(name), more);
  return view.link(lineAfter(view.line, name), {}, card(name), more);
}

export function cardPicker(view) {
  const { node, data } = view;
  const rows = new Map(node.cards.map((row) => [row.card, row]));
  // Where OOP can only check, the first choice is IP's.
  const player = movesOf(node, 0).length > 1 ? 0 : 1;
  const colors = actionColors(movesOf(node, player));

  function place(name) {
    const row = rows.get(name);
    if (!row) return html("span", { class: "dealt" }, card(name));
    const frequencies = row.frequencies.filter((_, k) => node.moves[k].player === player);
    return cardLink(view, name, strategyBar(colors, frequencies));
  }

  const places = Object.keys(SUITS).map((suit) => RANKS.map((rank) => place(rank + suit)));
  const rest = `This file ends here. To go on, run: kuhn-jax explore "${data.solutionName}"`;
  return [
    data.solutionName && html("p", { class: "warning" }, rest),
    html("div", { class: "picker" }, places),
    node.isReached &&
      html("small", {}, `The bar under a card is ${SEATS[player]}'s first move on it.`),
  ];
}

/** Each column has a `heading`, a `value` for a card's row, and a `format` for that. */
function columnsOf(node) {
  const bySeat = (name, field, format) =>
    SEATS.map((seat, player) => ({
      heading: [seat, html("br"), name],
      value: (row) => row[field][player],
      format,
    }));
  const colors = SEATS.flatMap((_, player) => actionColors(movesOf(node, player)));
  const moves = node.moves.map((move, k) => ({
    heading: [
      [swatch(colors[k]), SEATS[move.player], html("br")],
      [move.text, html("small", {}, potPart(move))],
    ],
    value: (row) => row.frequencies[k],
    format: share,
  }));
  return [...bySeat("EV", "evs", amount), ...bySeat("equity", "equities", share), ...moves];
}

export function nextCardsTable(view) {
  const { node } = view;
  if (!node.isReached) return null;
  const columns = columnsOf(node);
  const scales = columns.map((column) => scaleOf(node.cards.map(column.value)));
  const holder = html("div");

  function shadedCells(row) {
    return columns.map(({ value, format }, k) => {
      const style = `background:${shadeColor(scales[k](value(row)))}`;
      return html("span", { class: "shaded", style }, format(value(row)));
    });
  }

  /** `sortedBy` is a column's place, or -1 for the order of the deck. */
  function draw(sortedBy, isAscending) {
    const rows = [...node.cards];
    if (sortedBy >= 0) {
      const { value } = columns[sortedBy];
      rows.sort((one, other) => value(other) - value(one));
    }
    if (isAscending) rows.reverse();

    function sortButton(heading, place) {
      const isSorted = place === sortedBy;
      const arrow = isAscending ? "▲" : "▼";
      return button([isSorted && `${arrow} `, heading], () => {
        const { scrollLeft } = holder.firstChild;
        draw(place, isSorted && !isAscending);
        holder.firstChild.scrollLeft = scrollLeft;
        holder.querySelectorAll("thead button")[place + 1].focus({ preventScroll: true });
      });
    }

    const header = columns.map((column, place) => sortButton(column.heading, place));
    const average = columns.map(({ value, format }) => format(value(node.average)));
    show(
      holder,
      table(
        [sortButton(capitalized(node.street), -1), ...header],
        rows.map((row) => [cardLink(view, row.card), ...shadedCells(row)]),
        [["Average", ...average]],
      ),
    );
  }

  draw(-1, false);
  const note =
    "IP's frequencies are those after a check. A stronger blue marks a column's higher numbers. " +
    "Choose a heading to sort by it.";
  return html("section", { class: "next-cards" }, holder, html("small", {}, note));
}
