// A recorded run of the solver, played back beside the answer.

import { chart } from "chart.js";
import { button, html, show, slider } from "dom.js";
import { errorSize, signed } from "numbers.js";
import { strategyView } from "strategy.js";

const [FRAME_MS, FLOOR] = [140, 1e-12];

export function solverView(view, { frames, layout, central, unit }) {
  const [said, curve, strategy] = [
    html("p", { class: "status" }),
    html("div"),
    strategyView(layout),
  ];
  const later = frames.slice(1);
  let [place, timer] = [0, null];
  const scrubber = slider(
    "Iteration",
    frames.map((x) => x.iteration.toLocaleString("en")),
    (k) => {
      const { exploitability, value, tables } = frames[k];
      place = k;
      show(
        said,
        `Exploitability ${errorSize(exploitability)}, and player 0's value ${signed(value)}, in ${unit} a hand.`,
      );
      show(
        curve,
        chart({
          xs: later.map((x) => x.iteration),
          ys: later.map((x) => Math.max(x.exploitability, FLOOR)),
          mark: Math.max(k - 1, 0),
          xLabel: "iteration",
          yLabel: `exploitability, ${unit} a hand`,
          log: true,
        }),
      );
      strategy.draw([
        ["the solver", tables],
        [`the ${view.dataset.answer}`, central],
      ]);
    },
  );
  function stop() {
    clearInterval(timer);
    timer = null;
    show(toggle, "Play");
  }
  const toggle = button("Play", () => {
    if (timer) return stop();
    if (place === later.length) scrubber.set(0);
    show(toggle, "Pause");
    timer = setInterval(() => (place < later.length ? scrubber.set(place + 1) : stop()), FRAME_MS);
  });
  scrubber.input.addEventListener("input", stop);
  show(
    view,
    html("div", { class: "controls sticks" }, toggle, scrubber.node),
    said,
    curve,
    strategy.node,
  );
  scrubber.set(0);
}
