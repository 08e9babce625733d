// Building blocks. Strings become text nodes, so a label is never read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

export const range = (count) => Array.from({ length: count }, (_, k) => k);
export const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);

export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

export const status = () => html("p", { class: "status", role: "status" });

export function menu(label, names, chosen, onchange) {
  const options = names.map((name, k) => html("option", { value: k }, name));
  const select = html("select", { onchange: () => onchange(Number(select.value)) }, options);
  select.value = chosen;
  return html("label", { class: "control" }, html("span", {}, label), select);
}

/** A slider over the places in `texts`. */
export function slider(label, texts, oninput) {
  const input = html("input", { type: "range", min: 0, max: texts.length - 1 });
  const shown = html("b");
  const set = (place) => {
    input.value = place;
    input.setAttribute("aria-valuetext", texts[place]);
    show(shown, texts[place]);
    oninput(place);
  };
  input.addEventListener("input", () => set(Number(input.value)));
  const node = html("label", { class: "control" }, html("span", {}, `${label}: `, shown), input);
  return { node, input, set };
}

/** Each row's first cell is its heading. The `totals` are rows at the foot. */
export function table(header, rows, totals = []) {
  const row = ([first, ...rest]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, first),
      rest.map((x) => html("td", {}, x)),
    );
  const head = html(
    "tr",
    {},
    header.map((x) => html("th", { scope: "col" }, x)),
  );
  const parts = [html("thead", {}, head), html("tbody", {}, rows.map(row))];
  const whole = html("table", {}, parts, html("tfoot", {}, totals.map(row)));
  return html("div", { class: "scrolls", tabindex: 0 }, whole);
}
