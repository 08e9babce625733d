// A click on a heading sorts its table by that column, and another click reverses the order.

const byText = new Intl.Collator("en", { numeric: true }).compare;

function numberIn(cell) {
  return Number(cell.dataset.key.replace("inf", "Infinity"));
}

/** Cells that lack the column's number come last, in either direction. */
function compare(one, other, direction) {
  const [oneHasNumber, otherHasNumber] = ["key" in one.dataset, "key" in other.dataset];
  if (oneHasNumber !== otherHasNumber) return oneHasNumber ? -1 : 1;
  if (!oneHasNumber) return direction * byText(one.textContent, other.textContent);
  return direction * (numberIn(one) - numberIn(other) || 0);
}

function sortBy(heading) {
  const wasAscending = heading.getAttribute("aria-sort") === "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", wasAscending ? "descending" : "ascending");

  const [column, direction] = [heading.cellIndex, wasAscending ? -1 : 1];
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows];
  rows.sort((one, other) => compare(one.cells[column], other.cells[column], direction));
  body.append(...rows);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
