// The bluffing frequency on a slider, with the best response and the value.

import { chart } from "chart.js";
import { button, html, menu, show, slider, status } from "dom.js";
import { amount, percent, signed } from "numbers.js";
import { decisionView } from "strategy.js";

function oneBluff(bluff, { layout, unit }) {
  const { stops, values, start, player } = bluff;
  const [said, figures] = [status(), html("div", { class: "pair" })];
  const drag = slider("Bluffing frequency", stops.map(percent), (k) => {
    const loss = amount(values[start] - values[k]);
    const verdict = loss === "0" ? "as much as in equilibrium" : `${loss} less than in equilibrium`;
    show(said, `Player ${player} gets ${signed(values[k])} ${unit} a hand: ${verdict}.`);
    const caption =
      k === start ? "the equilibrium, one of the best responses" : "the best response";
    const curve = chart({
      xs: stops,
      ys: values,
      mark: k,
      xLabel: "bluffing frequency",
      xText: percent,
      yLabel: `player ${player}'s ${unit} a hand, against a best response`,
      level: { value: values[start], name: "equilibrium" },
    });
    show(figures, curve, decisionView(layout[bluff.reply], [[caption, bluff.replies[k][0]]]));
  });
  drag.set(start);
  const back = button("Reset", () => drag.set(start));
  return [
    html("p", {}, bluff.says),
    html("div", { class: "controls" }, back, drag.node),
    said,
    figures,
  ];
}

export function bluffsView(view, data) {
  const [names, body] = [data.bluffs.map((bluff) => bluff.name), html("div")];
  const choose = (k) => show(body, oneBluff(data.bluffs[k], data));
  show(view, names.length > 1 ? menu("Bluff", names, 0, choose) : html("h3", {}, names[0]), body);
  choose(0);
}
