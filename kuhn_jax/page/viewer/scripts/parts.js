// Small things that several parts of the viewer draw: cards, figures, moves and strategy bars.

import { html } from "dom.js";
import { amount, percent } from "numbers.js";

export const SEATS = ["OOP", "IP"];
export const SUITS = { s: "♠", h: "♥", d: "♦", c: "♣" };
// This mark stops a phone from drawing a suit as an emoji, which would ignore its color.
const AS_TEXT = "\ufe0e";

export const share = (part) => (part === null ? amount(null) : percent(part));
export const chips = (number) => amount(number, 6);
export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

export function card(name) {
  const [rank, suit] = name;
  const attributes = { class: `card suit-${suit}`, role: "img", "aria-label": name };
  return html("span", attributes, rank, SUITS[suit] + AS_TEXT);
}

/** The cards in a text such as "AhKd". */
export const cards = (text) => text.match(/../g).map(card);

/** A bet or a raise as a part of the pot, and nothing for another move. */
export const potPart = ({ potShare }) =>
  potShare === null ? "" : `${Math.round(100 * potShare)}% pot`;

export const moveText = (move) =>
  move.potShare === null ? move.text : `${move.text} (${potPart(move)})`;

export const mixText = (actions, frequencies) =>
  actions.map((action, k) => `${action.text} ${share(frequencies[k])}`).join(", ");

export const swatch = (color) => html("span", { class: "swatch", style: `background:${color}` });

/** A strategy as colored stretches side by side. `label` can write a frequency into its stretch. */
export function strategyBar(colors, frequencies, label = () => "") {
  const stretches = frequencies.map((frequency, k) => {
    const style = `width:${100 * frequency}%;background:${colors[k]}`;
    return frequency > 0 && html("span", { style }, label(frequency));
  });
  return html("span", { class: "bar" }, stretches);
}

/** Numbers under their names, in a row. */
export function figures(named) {
  const items = Object.entries(named).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: "figures" }, items);
}
