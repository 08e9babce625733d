// Puts each view into its section of a game's page, if the page has that section.

import { bluffsView } from "bluffs.js";
import { decisionTable } from "decision.js";
import { infosetsView } from "infosets.js";
import { playView } from "play.js";
import { solverView } from "solver.js";
import { linked } from "tree.js";
import { variantsView } from "variants.js";

const VIEWS = {
  infosets: infosetsView,
  solver: solverView,
  bluffs: bluffsView,
  decision: decisionTable,
  variants: variantsView,
  play: playView,
};

export function start(data) {
  const tree = data.tree && linked(data.tree);
  for (const [id, draw] of Object.entries(VIEWS)) {
    const view = document.querySelector(`#${id} .view`);
    if (view) draw(view, { ...data, tree });
  }
}
