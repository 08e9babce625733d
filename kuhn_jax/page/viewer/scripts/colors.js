// A fold is blue, and a check or a call is green. Bets go from amber through red to purple.

const PASSIVE = { fold: "hsl(211 62% 47%)", check: "hsl(152 50% 35%)", call: "hsl(152 50% 35%)" };
const AMBER = 36;
const RED = 6;
const WIDEST_STEP = 36;
const WIDEST_SPAN = 126;

/** The color of a range that is not to act. */
export const NEUTRAL = "hsl(215 14% 48%)";

/** A color for each of one player's actions. They are in the order of their size. */
export function actionColors(actions) {
  const wagers = actions.filter((action) => !Object.hasOwn(PASSIVE, action.name));
  return actions.map(
    (action) => PASSIVE[action.name] ?? wagerColor(wagers.indexOf(action), wagers.length),
  );
}

function wagerColor(place, count) {
  if (count === 1) return `hsl(${RED} 72% 50%)`;
  const hue = AMBER - place * Math.min(WIDEST_STEP, WIDEST_SPAN / (count - 1));
  // Light and dark take turns, so that neighbors differ even where their hues are close.
  const lightness = place % 2 === 0 ? 50 : 34;
  return `hsl(${hue} 74% ${lightness}%)`;
}

/** A function that places a number among these: 0 for the least, and 1 for the most. */
export function scaleOf(numbers) {
  const known = numbers.filter((number) => number !== null);
  const least = Math.min(...known);
  const span = Math.max(...known) - least;
  return (number) => (number !== null && span > 0 ? (number - least) / span : 0);
}

/** For a cell of a grid: dark violet at 0, through green, to gold at 1. */
export const heatColor = (heat) => `hsl(${265 - 220 * heat} ${45 + 30 * heat}% ${30 + 8 * heat}%)`;

/** For a cell of a table: clear at 0, and blue at 1. */
export const shadeColor = (heat) => `hsl(205 80% 50% / ${0.5 * heat})`;
