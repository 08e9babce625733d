// A line chart with a dot that marks one of its points.

import { range, svg } from "dom.js";
import { amount, withoutRounding } from "numbers.js";

const WIDTH = 380;
const HEIGHT = 220;
const PLOT = { left: 56, right: WIDTH - 24, top: 26, bottom: HEIGHT - 40 };
const ROUND_STEPS = [1, 2, 2.5, 5, 10];

/** About four round ticks between two numbers. A logarithmic axis has them at whole decades. */
function ticksBetween(low, high, isLogarithmic) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * ROUND_STEPS.find((factor) => factor * power >= rough);
  const step = isLogarithmic ? Math.ceil(rough) : round;
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return range(count).map((tick) => (first + tick) * step);
}

/** An axis on which the values run from the pixel `from` to the pixel `to`. */
function axis(values, isLogarithmic, from, to) {
  const warp = isLogarithmic ? Math.log10 : (value) => value;
  let low = warp(Math.min(...values));
  let high = warp(Math.max(...values));
  if (high === low) {
    low -= 0.5;
    high += 0.5;
  }
  const ticks = ticksBetween(low, high, isLogarithmic);
  return {
    at: (value) => from + ((warp(value) - low) / (high - low)) * (to - from),
    ticks: isLogarithmic ? ticks.map((tick) => 10 ** tick) : ticks,
  };
}

const decade = (value) =>
  value < 1e-3 ? value.toExponential(0) : Number(value.toPrecision(1)).toLocaleString("en");

/** `level` is a `value` to rule a dashed line at, with its `name`. */
export function chart({ xs, ys, mark, xLabel, yLabel, isLogarithmic = false, xText, level }) {
  // A curve that differs from a flat one only by rounding is drawn flat.
  const isFlat = !isLogarithmic && withoutRounding(Math.max(...ys) - Math.min(...ys)) === 0;
  const heights = isFlat ? ys.map(() => ys[0]) : ys;
  const x = axis(xs, isLogarithmic, PLOT.left, PLOT.right);
  const y = axis(heights, isLogarithmic, PLOT.bottom, level ? PLOT.top + 14 : PLOT.top);
  const yName = isLogarithmic ? decade : (tick) => amount(tick);
  const xName = xText ?? (isLogarithmic ? decade : (tick) => amount(tick, 4, 0));

  const rule = (value, kind) =>
    svg("line", { class: kind, x1: PLOT.left, x2: PLOT.right, y1: y.at(value), y2: y.at(value) });
  const write = (words, left, top, anchor) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  const levelAt = isFlat ? ys[0] : level?.value;
  const points = xs.map((own, index) => `${x.at(own)},${y.at(heights[index])}`);
  const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
  return svg(
    "svg",
    { class: "chart", viewBox, role: "img", "aria-label": `${yLabel}, by ${xLabel}` },
    y.ticks.map((tick) => rule(tick, "rule")),
    y.ticks.map((tick) => write(yName(tick), PLOT.left - 6, y.at(tick) + 4, "end")),
    x.ticks.map((tick) => write(xName(tick), x.at(tick), PLOT.bottom + 17, "middle")),
    level && [rule(levelAt, "level"), write(level.name, PLOT.right, y.at(levelAt) - 5, "end")],
    svg("polyline", { points: points.join(" ") }),
    svg("circle", { cx: x.at(xs[mark]), cy: y.at(heights[mark]), r: 5 }),
    write(yLabel, 0, 13, "start"),
    write(xLabel, (PLOT.left + PLOT.right) / 2, HEIGHT - 4, "middle"),
  );
}
