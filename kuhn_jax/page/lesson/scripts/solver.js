// A recorded run of the solver, played back beside the answer.

import { chart } from "chart.js";
import { button, html, show, slider } from "dom.js";
import { errorSize, signed } from "numbers.js";
import { strategyView } from "strategy.js";

const FRAME_MILLISECONDS = 140;
const LOWEST_DRAWN = 1e-12;

export function solverView(view, { frames, layout, central, unit, onePlay, players, answer }) {
  const said = html("p", { class: "status" });
  const curve = html("div");
  const strategy = strategyView(layout);
  // Iteration 0 has no place on a logarithmic axis.
  const drawn = frames.slice(1);
  let place = 0;
  let timer = null;

  function moveTo(frame) {
    const { exploitability, value, tables } = frames[frame];
    place = frame;
    const figures = `${errorSize(exploitability)}, and ${players[0]}'s value ${signed(value)}`;
    show(said, `Exploitability ${figures}, in ${unit} a ${onePlay}.`);
    const progress = chart({
      xs: drawn.map((own) => own.iteration),
      ys: drawn.map((own) => Math.max(own.exploitability, LOWEST_DRAWN)),
      mark: Math.max(frame - 1, 0),
      xLabel: "iteration",
      yLabel: `exploitability, ${unit} a ${onePlay}`,
      isLogarithmic: true,
    });
    show(curve, progress);
    strategy.draw([
      { caption: "the solver", tables },
      { caption: `the ${answer}`, tables: central },
    ]);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    show(toggle, "Play");
  }

  function advance() {
    if (place < frames.length - 1) scrubber.set(place + 1);
    else pause();
  }

  function play() {
    if (place === frames.length - 1) scrubber.set(0);
    show(toggle, "Pause");
    timer = setInterval(advance, FRAME_MILLISECONDS);
  }

  const iterations = frames.map((frame) => frame.iteration.toLocaleString("en"));
  const scrubber = slider("Iteration", iterations, moveTo);
  const toggle = button("Play", () => (timer ? pause() : play()));
  scrubber.input.addEventListener("input", pause);
  const controls = html("div", { class: "controls sticks" }, toggle, scrubber.node);
  show(view, controls, said, curve, strategy.node);
  scrubber.set(0);
}
