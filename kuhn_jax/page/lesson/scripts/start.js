// Puts each view into its section of the page, if the page has that section.

import { bluffsView } from "bluffs.js";
import { setSuit } from "cards.js";
import { decisionTable } from "decision.js";
import { infosetsView } from "infosets.js";
import { playView } from "play.js";
import { solverView } from "solver.js";
import { wholeStrategyView } from "strategy.js";
import { linkedTree } from "tree.js";
import { variantsView } from "variants.js";

const VIEWS = {
  strategy: wholeStrategyView,
  bluffs: bluffsView,
  play: playView,
  infosets: infosetsView,
  decision: decisionTable,
  solver: solverView,
  variants: variantsView,
};

export function start(data) {
  setSuit(data.hasSuit);
  const tree = data.tree && linkedTree(data.tree, data.players);
  for (const [id, draw] of Object.entries(VIEWS)) {
    const view = document.querySelector(`#${id} .view`);
    if (view) draw(view, { ...data, tree });
  }
}
