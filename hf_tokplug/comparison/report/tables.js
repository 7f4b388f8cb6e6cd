// Sorting and filtering. The page is whole without this, and text only ever passes through textContent.
"use strict";

function sortKey(cell) {
  if (cell.tagName === "TH") return cell.querySelector("bdi").textContent;
  return cell.dataset.value === "" ? null : Number(cell.dataset.value);
}

function sortBy(table, header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  header.ariaSort = sign === 1 ? "ascending" : "descending";
  const rows = [...table.tBodies[0].rows].map((row) => ({ row, key: sortKey(row.cells[header.cellIndex]) }));
  rows.sort((a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null); // empty cells stay last
    return sign * (typeof a.key === "string" ? a.key.localeCompare(b.key, "en", { numeric: true }) : a.key - b.key);
  });
  table.tBodies[0].append(...rows.map(({ row }) => row));
}

function addSorting(table) {
  for (const header of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(table, header));
    header.append(button);
  }
}

function addFilter(table) {
  const input = document.createElement("input");
  input.type = "search";
  input.placeholder = input.ariaLabel = `Filter by ${table.dataset.filter}`;
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    for (const row of table.tBodies[0].rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  });
  table.before(input);
}

document.querySelectorAll("table").forEach(addSorting);
document.querySelectorAll("table[data-filter]").forEach(addFilter);
