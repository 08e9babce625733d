// Copying a range. The text is shown too, since a browser may not let a page use the clipboard.

import { button, html, show } from "dom.js";

/** `what` names the range in the middle of a sentence, as in "OOP's range". */
export function copyButton(label, what, text) {
  const node = button(label, () => copy(what, text), {
    class: "copy",
    "aria-label": `Copy ${what}`,
  });
  node.disabled = !text;
  return node;
}

export function hideCopiedText() {
  document.querySelector(".copied").hidden = true;
}

async function copy(what, text) {
  const panel = document.querySelector(".copied");
  const message = html("span", { role: "status" });
  const box = html("textarea", { readonly: "", rows: 3, "aria-label": what }, text);
  show(panel, html("p", {}, message, button("Close", hideCopiedText)), box);
  panel.hidden = false;
  box.select();
  try {
    await navigator.clipboard.writeText(text);
    show(message, `Copied ${what}.`);
  } catch {
    show(message, `This is ${what}. Copy it from here.`);
  }
}
