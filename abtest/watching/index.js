const body = document.querySelector("tbody");
const search = document.querySelector("input");
const verdict = document.querySelector("select");
const headers = [...document.querySelectorAll("th")];

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of body.rows) {
    const text = row.textContent.toLowerCase();
    const hasVerdict = !verdict.value || row.dataset.state === verdict.value;
    row.hidden = !(hasVerdict && words.every((word) => text.includes(word)));
  }
  document.querySelector("output").textContent = `${body.querySelectorAll("tr:not([hidden])").length} shown`;
}

function compare(first, second) {
  const difference = first - second;
  return Number.isNaN(difference) ? first.localeCompare(second, "en", { numeric: true }) : difference;
}

// Rows with nothing in the column stay at the end, whichever way it is sorted.
function sort(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const key = (row) => row.cells[header.cellIndex].dataset.key;
  for (const each of headers) each.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b))));
}

search.addEventListener("input", filter);
verdict.addEventListener("change", filter);
for (const header of headers) header.addEventListener("click", () => sort(header));
filter();
