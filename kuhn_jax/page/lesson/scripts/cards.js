// Hands, drawn as playing cards. cards.html.jinja draws the same.

import { html } from "dom.js";

let cardClass = "card";

/** Ordinary playing cards get a suit, though it never matters. Numbers and words get none. */
export function setSuit(hasSuit) {
  cardClass = hasSuit ? "card suited" : "card";
}

export const card = (face) => html("span", { class: cardClass }, face);

export const cardBack = () =>
  html("span", { class: "card back", role: "img", "aria-label": "hidden" });
