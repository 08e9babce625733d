// The amount of bluffing on a slider, with the opponent's best response and the value.

import { chart } from "chart.js";
import { button, html, menu, show, slider, status } from "dom.js";
import { amount, percent, signed, withoutRounding } from "numbers.js";
import { decisionView } from "strategy.js";
import { capitalized } from "words.js";

function oneBluff(bluff, { layout, unit, onePlay, players }) {
  const { stops, values, usual, byCutoff } = bluff;
  const bluffer = players[bluff.player];
  const said = status();
  const figures = html("div", { class: "pair" });

  function moveTo(stop) {
    const loss = withoutRounding(values[usual] - values[stop]);
    const compared = loss > 0 ? `${amount(loss)} less than` : "as much as";
    const gets = `${capitalized(bluffer)} gets ${signed(values[stop])} ${unit} a ${onePlay}`;
    show(said, `${gets}: ${compared} in equilibrium.`);

    const curve = chart({
      xs: stops,
      ys: values,
      mark: stop,
      xLabel: byCutoff ? "bluffs with every hand below" : "bluffing frequency",
      xText: byCutoff ? undefined : percent,
      yLabel: `${bluffer}'s ${unit} a ${onePlay}, against a best response`,
      level: { value: values[usual], name: "equilibrium" },
    });
    const caption = stop === usual ? "the equilibrium, a best response" : "a best response";
    const reply = decisionView(layout[bluff.reply], [{ caption, play: bluff.replies[stop] }]);
    show(figures, curve, reply);
  }

  const label = byCutoff ? "Bluff with every hand below" : "Bluffing frequency";
  const drag = slider(label, bluff.texts, moveTo);
  drag.set(usual);
  const reset = button("Reset", () => drag.set(usual));
  const controls = html("div", { class: "controls" }, reset, drag.node);
  return [html("p", {}, bluff.says), controls, said, figures];
}

export function bluffsView(view, data) {
  const names = data.bluffs.map((bluff) => bluff.name);
  const body = html("div");
  const choose = (chosen) => show(body, oneBluff(data.bluffs[chosen], data));
  show(view, names.length > 1 ? menu("Bluff", names, 0, choose) : html("h3", {}, names[0]), body);
  choose(0);
}
