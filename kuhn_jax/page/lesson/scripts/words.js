// Small pieces of text, as in kuhn_jax/display/text.py.

export const capitalized = (sentence) => sentence.slice(0, 1).toUpperCase() + sentence.slice(1);

export const last = (items) => items[items.length - 1];

export function listing(names, joint = "and") {
  if (names.length < 2) return names.join("");
  return `${names.slice(0, -1).join(", ")} ${joint} ${last(names)}`;
}
