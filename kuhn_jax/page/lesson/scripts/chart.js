// A line chart with a dot that marks one of its points.

import { range, svg } from "dom.js";
import { amount } from "numbers.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [380, 220, 56, 24, 26, 40];

function scale(values, log, from, to) {
  const warp = log ? Math.log10 : (x) => x;
  let [low, high] = [Math.min(...values), Math.max(...values)].map(warp);
  if (high - low <= 0) [low, high] = [low - 0.5, high + 0.5];
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = log ? Math.ceil(rough) : power * [1, 2, 2.5, 5, 10].find((x) => x * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const ticks = range(Math.floor(high / step + 1e-9) - first + 1).map((k) => (first + k) * step);
  return {
    at: (x) => from + ((warp(x) - low) / (high - low)) * (to - from),
    ticks: log ? ticks.map((k) => 10 ** k) : ticks,
  };
}

const decade = (x) =>
  x < 1e-3 ? x.toExponential(0) : Number(x.toPrecision(1)).toLocaleString("en");

/** `level` is a value to rule a dashed line at, with its name. */
export function chart({ xs, ys, mark, xLabel, yLabel, log = false, xText, level }) {
  const x = scale(xs, log, LEFT, WIDTH - RIGHT);
  const y = scale(level ? [...ys, level.value] : ys, log, HEIGHT - BOTTOM, TOP + (level ? 14 : 0));
  const text = log ? decade : amount;
  const rule = (value, kind) =>
    svg("line", { class: kind, x1: LEFT, x2: WIDTH - RIGHT, y1: y.at(value), y2: y.at(value) });
  const write = (words, left, top, anchor) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  return svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${yLabel}, by ${xLabel}`,
    },
    y.ticks.map((tick) => [rule(tick, "rule"), write(text(tick), LEFT - 6, y.at(tick) + 4, "end")]),
    x.ticks.map((tick) => write((xText ?? text)(tick), x.at(tick), HEIGHT - BOTTOM + 17, "middle")),
    level && [
      rule(level.value, "level"),
      write(level.name, WIDTH - RIGHT, y.at(level.value) - 5, "end"),
    ],
    svg("polyline", { points: xs.map((own, k) => `${x.at(own)},${y.at(ys[k])}`).join(" ") }),
    svg("circle", { cx: x.at(xs[mark]), cy: y.at(ys[mark]), r: 5 }),
    write(yLabel, 0, 13, "start"),
    write(xLabel, (LEFT + WIDTH - RIGHT) / 2, HEIGHT - 4, "middle"),
  );
}
