// Sorting and filtering. Every table is complete, and in order, without this script.
"use strict";

function sortBy(table, header) {
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  const value = (row) => row.cells[header.cellIndex].dataset.sort;
  const rows = [...table.tBodies[0].rows];
  const known = rows.filter((row) => value(row) !== undefined);
  const numeric = known.every((row) => !Number.isNaN(Number(value(row))));
  const compare = (a, b) => (numeric ? a - b : a.localeCompare(b, "en", { numeric: true }));
  known.sort((a, b) => (order === "ascending" ? 1 : -1) * compare(value(a), value(b)));
  // Unknown is not zero: those rows go last in either direction.
  table.tBodies[0].append(...known, ...rows.filter((row) => value(row) === undefined));
}

function filter(board) {
  const words = board.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const online = board.querySelector("[name=online]").checked;
  const reported = board.querySelector("[name=reported]")?.checked;
  const rows = [...board.querySelectorAll("tbody tr")];
  board.classList.toggle("online-only", online);
  for (const row of rows) {
    const is = (kind) => row.classList.contains(kind);
    const name = row.cells[0].dataset.sort.toLowerCase();
    const wanted = words.every((word) => name.includes(word)) && (!online || is("online"));
    row.hidden = !is("floor") && !(wanted && (reported || !is("reported")));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const said = shown < rows.length ? `${shown} of ${rows.length} rows; floors always stay. ` : "";
  board.querySelector("[role=status]").textContent = said + (online ? "Ranks are among online methods." : "");
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const header of table.querySelectorAll("thead th:not([data-fixed])")) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(table, header));
    header.append(button);
  }
}
for (const board of document.querySelectorAll(".board")) {
  board.querySelector(".filters").hidden = false;
  board.addEventListener("input", () => filter(board));
  window.addEventListener("pageshow", () => filter(board));
}
