// The number formats of kuhn_jax/display/numbers.py, for figures that a page works out itself.
// A test holds the two together. Only the minus sign differs: a page uses the long one.

const ROUNDING = 1e-6;
const MISSING = "–";
let payoffScale = 1;

/** The size of the game's payoffs, which tells a small amount from a rounded zero. */
export function setScale(scale) {
  payoffScale = scale;
}

export const withoutRounding = (value, scale = payoffScale) =>
  Math.abs(value) <= ROUNDING * scale ? 0 : value;

/** A computed amount, to so many significant digits. Large amounts keep their whole part. */
export function amount(value, digits = 4, scale = payoffScale) {
  if (value === null) return MISSING;
  const size = Math.abs(withoutRounding(value, scale));
  const short = Number(size >= 10 ** digits - 0.5 ? size.toFixed(0) : size.toPrecision(digits));
  const needsExponent = short > 0 && short < 1e-4;
  const text = needsExponent ? short.toExponential().replace(/-(\d)$/, "-0$1") : String(short);
  return value < 0 && short > 0 ? `−${text}` : text;
}

/** An amount with a plus sign if it is a gain. */
export const signed = (value) => (withoutRounding(value) > 0 ? "+" : "") + amount(value);

/** A share of 1 as a percentage, with no zero after the point. */
export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;

/** An exploitability, to two digits. */
export const errorSize = (value) => amount(value, 2, ROUNDING * payoffScale);

/** A number that somebody chose, such as a bet. */
export const given = (value) => amount(value, 6, 0);
