// Sliders for the game's parameters, over a grid of solved games.

import { chart } from "chart.js";
import { html, show, slider, status } from "dom.js";
import { amount, errorSize, signed } from "numbers.js";
import { strategyView } from "strategy.js";
import { capitalized } from "words.js";

export function variantsView(view, { variants, unit, onePlay, players }) {
  const { sliders, stops, start, layout } = variants;
  const said = status();
  const curve = html("div");
  const strategy = strategyView(layout);
  const places = [...start];

  /** The solved game with one slider at `place`, and the others where they are. */
  function stopAt(moved, place) {
    let index = 0;
    sliders.forEach((own, axis) => {
      index = index * own.stops.length + (axis === moved ? place : places[axis]);
    });
    return stops[index];
  }

  function move(axis, place) {
    places[axis] = place;
    const { value, exploitability, tables } = stopAt(axis, place);
    const worth = `${capitalized(players[0])}'s value is ${signed(value)} ${unit} a ${onePlay}`;
    show(said, `${worth}, with exploitability ${errorSize(exploitability)}.`);
    const { name, stops: xs } = sliders[axis];
    const ys = xs.map((_, other) => stopAt(axis, other).value);
    const yLabel = `${players[0]}'s ${unit} a ${onePlay}`;
    show(curve, chart({ xs, ys, mark: place, xLabel: name, yLabel }));
    strategy.draw([{ tables }]);
  }

  const controls = sliders.map((own, axis) => {
    const texts = own.stops.map((stop) => amount(stop, 4, 0));
    return slider(own.name, texts, (place) => move(axis, place));
  });
  const nodes = controls.map((control) => control.node);
  show(view, html("div", { class: "controls sticks" }, nodes), said, curve, strategy.node);
  // The first slider is set last, so that the chart starts along it.
  for (let axis = controls.length - 1; axis >= 0; axis--) controls[axis].set(start[axis]);
}
