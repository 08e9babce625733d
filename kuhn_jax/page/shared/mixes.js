// A mix of actions, in thousandths, as a bar and as text. base.css has the looks.

import { html } from "dom.js";
import { percent } from "numbers.js";

export const swatch = (look) => html("span", { class: `swatch look-${look}` });

export const segments = (looks, mix) =>
  mix.map(
    (share, k) => share > 0 && html("span", { class: `look-${looks[k]}`, style: `flex:${share}` }),
  );

export const mixText = (actions, mix) =>
  actions
    .flatMap((name, k) => (mix[k] ? `${name}\u00a0${percent(mix[k] / 1000)}` : []))
    .join(" · ");
