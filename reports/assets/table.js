for (const button of document.querySelectorAll("button.more")) {
  button.addEventListener("click", () => {
    for (const row of document.getElementById(button.dataset.table).rows) row.hidden = false;
    button.remove();
  });
}

function sortBy(table, header) {
  document.querySelector(`button.more[data-table="${table.id}"]`)?.click();
  const numeric = header.classList.contains("number");
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    const key = numeric ? cell.dataset.value : cell.textContent.trim();
    return { row, key, tier: Number(cell.dataset.tier ?? 0) };
  });
  keyed.sort((a, b) => {
    if (a.key === "" || b.key === "") return (a.key === "") - (b.key === ""); // blanks go last
    if (a.tier !== b.tier) return b.tier - a.tier; // a score on fewer items is no rival of a whole one
    const order = numeric ? a.key - b.key : a.key.localeCompare(b.key);
    return descending ? -order : order;
  });
  for (const { row } of keyed) table.tBodies[0].append(row);
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const header of table.tHead.rows[0].cells) {
    header.addEventListener("click", () => sortBy(table, header));
  }
}

const words = document.getElementById("filter");
const choice = document.getElementById("status");

function filterRows() {
  const rows = [...document.getElementById("candidates").tBodies[0].rows];
  const wanted = words.value.trim().toLowerCase();
  for (const row of rows) {
    const matches = row.cells[1].textContent.toLowerCase().includes(wanted);
    row.hidden = !matches || (choice.value !== "" && row.dataset.status !== choice.value);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length}`;
}

if (words) {
  words.addEventListener("input", filterRows);
  choice.addEventListener("change", filterRows);
  filterRows();
  // After Back, the browser restores the controls' values only once the page is shown.
  addEventListener("pageshow", () => setTimeout(filterRows));
}

// A narrow screen has no header row, so each cell is told its column's name.
for (const table of document.querySelectorAll("table:not(.compact)")) {
  const names = [...table.tHead.rows[0].cells].map((header) => header.textContent.trim());
  for (const cell of table.tBodies[0].querySelectorAll("td")) {
    if (cell.textContent.trim()) cell.dataset.name = names[cell.cellIndex];
  }
}
