// Sliders for the game's parameters, over a grid of solved games.

import { chart } from "chart.js";
import { html, show, slider, status } from "dom.js";
import { amount, errorSize, signed } from "numbers.js";
import { strategyView } from "strategy.js";

export function variantsView(view, { variants, unit }) {
  const { sliders, stops, start, layout } = variants;
  const [said, curve, strategy] = [status(), html("div"), strategyView(layout)];
  const places = [...start];
  const stopAt = (own) =>
    stops[own.reduce((index, k, axis) => index * sliders[axis].stops.length + k, 0)];

  function move(axis, place) {
    places[axis] = place;
    const { value, exploitability, tables } = stopAt(places);
    show(
      said,
      `Player 0's value is ${signed(value)} ${unit} a hand, with exploitability ${errorSize(exploitability)}.`,
    );
    const { name, stops: xs } = sliders[axis];
    const ys = xs.map((_, k) => stopAt(places.with(axis, k)).value);
    show(curve, chart({ xs, ys, mark: place, xLabel: name, yLabel: `player 0's ${unit} a hand` }));
    strategy.draw([["", tables]]);
  }
  const controls = sliders.map((x, axis) =>
    slider(x.name, x.stops.map((x) => amount(x)), (k) => move(axis, k)),
  );
  show(
    view,
    html(
      "div",
      { class: "controls sticks" },
      controls.map((x) => x.node),
    ),
    said,
    curve,
    strategy.node,
  );
  for (let axis = controls.length - 1; axis >= 0; axis--) controls[axis].set(start[axis]);
}
