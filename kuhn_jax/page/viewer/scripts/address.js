// What the reader has chosen lives in the page's address, so that Back, reload and a link keep it.

export const MODES = { strategy: "Strategy", full: "Full cells", ev: "EV", equity: "Equity" };

/** The line, such as "check bet_1 call 2s", the chosen hand, and what the grids show. */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const words = (fields.get("line") ?? "").match(/[^\s,[\]]+/g) ?? [];
  const mode = fields.get("show");
  return {
    line: words.join(" "),
    hand: fields.get("hand") ?? "",
    mode: Object.hasOwn(MODES, mode) ? mode : "strategy",
  };
}

export function addressOf({ line, hand, mode }) {
  const fields = new URLSearchParams({ line });
  if (hand) fields.set("hand", hand);
  if (mode !== "strategy") fields.set("show", mode);
  return `#${fields}`;
}

export const lineAfter = (line, word) => `${line} ${word}`.trim();
