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

// One box filters every list of groups. Each list then says so, since a print may show it without the box.
function addFilter() {
  const groups = [...document.querySelectorAll("[data-group]")];
  const rows = [...document.querySelectorAll("#positions [data-group]")];
  const notices = [...document.querySelectorAll(".frame:has([data-group]), details:first-of-type")].map((list) => {
    const notice = document.createElement("p");
    notice.className = "filtered";
    list.before(notice);
    return notice;
  });

  const input = document.createElement("input");
  input.type = "search";
  input.autocomplete = "off"; // or Back would restore the box, but not its effect
  input.ariaLabel = "Filter the page by groups, separated by commas";
  input.placeholder = `Filter groups, such as: ${rows.slice(0, 2).map((row) => sortKey(row.cells[0])).join(", ")}`;
  input.addEventListener("input", () => {
    const terms = input.value.split(",").map((term) => term.trim().toLowerCase()).filter(Boolean);
    for (const group of groups) {
      const name = group.firstElementChild.textContent.toLowerCase();
      group.hidden = terms.length > 0 && !terms.some((term) => name.includes(term));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    const text = `Filtered by “${input.value}”: ${shown} of ${rows.length} groups.`;
    for (const notice of notices) notice.textContent = terms.length > 0 ? text : "";
  });
  if (rows.length > 1) document.getElementById("cost").after(input);
}

document.querySelectorAll("table").forEach(addSorting);
addFilter();
