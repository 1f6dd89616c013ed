// Sorting and filtering. Every table is complete, and in order, without this script.
// The view is kept in the address, so that it survives a reload and can be shared.
"use strict";

const view = new URLSearchParams(location.search);
const filters = document.querySelector(".filters");
const gaps = document.querySelector("table.gaps");
const phone = matchMedia("(max-width: 40rem)");
const MOST_GAP_COLUMNS = 8;

function remember(name, value) {
  if (value) view.set(name, value);
  else view.delete(name);
  const query = view.size ? `?${view}` : "";
  history.replaceState(null, "", location.pathname + query + location.hash);
}

function labelOf(header) {
  return header.dataset.label ?? header.textContent.replace(/\s+/g, " ").trim();
}

function sortBy(table, header, order) {
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  const value = (row) => row.cells[header.cellIndex].dataset.sort;
  const rows = [...table.tBodies[0].rows].sort((a, b) => a.firstPlace - b.firstPlace);
  const known = rows.filter((row) => value(row) !== undefined);
  const numeric = known.every((row) => !Number.isNaN(Number(value(row))));
  const compare = (a, b) => (numeric ? a - b : a.localeCompare(b, "en", { numeric: true }));
  known.sort((a, b) => (order === "ascending" ? 1 : -1) * compare(value(a), value(b)));
  // Unknown is not zero: those rows go last in either direction.
  table.tBodies[0].append(...known, ...rows.filter((row) => value(row) === undefined));
}

function makeSortable(table) {
  for (const row of table.tBodies[0].rows) row.firstPlace = row.sectionRowIndex;
  for (const header of table.querySelectorAll("thead th:not([data-fixed])")) {
    const label = header.querySelector(".label") ?? header;
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...label.childNodes);
    label.append(button);
    button.addEventListener("click", () => {
      const flipped = { ascending: "descending", descending: "ascending" };
      const order = flipped[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
      sortBy(table, header, order);
      remember(table.id, `${labelOf(header)},${order}`);
    });
    for (const order of ["ascending", "descending"]) {
      if (view.get(table.id) !== `${labelOf(header)},${order}`) continue;
      sortBy(table, header, order);
      table.closest("details")?.setAttribute("open", "");
    }
  }
}

function filter() {
  const words = (view.get("q") ?? "").toLowerCase().split(/\s+/);
  const online = view.has("online");
  document.body.classList.toggle("online-only", online);
  for (const row of document.querySelectorAll("table.filtered tbody tr")) {
    const is = (kind) => row.classList.contains(kind);
    const name = row.cells[0].dataset.sort.toLowerCase();
    const matches = is("floor") || words.every((word) => name.includes(word));
    row.hidden = !matches || (online && is("offline")) || (view.has("reported") && is("reported"));
  }
  const rows = [...document.querySelector("table.filtered").tBodies[0].rows];
  const shown = rows.filter((row) => !row.hidden).length;
  const said = [
    shown < rows.length ? `${shown} of ${rows.length} rows.` : "",
    view.has("q") && rows.some((row) => row.matches(".floor")) ? "Floors stay in sight." : "",
    online ? "Ranks are among online methods." : "",
  ];
  filters.querySelector("[role=status]").textContent = said.join(" ").trim();
}

function showFilters() {
  filters.hidden = false;
  for (const input of filters.querySelectorAll("input")) {
    if (input.type === "search") input.value = view.get("q") ?? "";
    else input.checked = input.defaultChecked !== view.has(input.name);
  }
  filter();
}

// With many methods, the gaps to one of them are shown at a time.
function showGaps() {
  const select = document.querySelector("[name=against]");
  const [, ...headers] = gaps.tHead.rows[0].cells;
  const offered = headers.filter((header) => !(view.has("online") && header.matches(".offline")));
  const names = offered.map(labelOf);
  const isMany = names.length > (phone.matches ? 2 : MOST_GAP_COLUMNS);
  const asked = view.get("against");
  const chosen = names.includes(asked) || asked === "*" ? asked : isMany ? names[0] : "*";
  select.replaceChildren(new Option("every method", "*"), ...names.map((name) => new Option(name, name)));
  select.value = chosen;
  select.closest("p").hidden = !isMany && chosen === "*";
  for (const header of headers) {
    const hidden = chosen !== "*" && labelOf(header) !== chosen;
    for (const row of gaps.rows) row.cells[header.cellIndex].hidden = hidden;
  }
}

// On a phone, each row of a table that is too wide becomes a card.
function fit() {
  for (const table of document.querySelectorAll("table:has(thead):not(.confusion)")) {
    table.classList.remove("stacked");
    if (!phone.matches || table.offsetWidth <= table.parentElement.clientWidth) continue;
    const labels = [...table.tHead.rows[0].cells].map(labelOf);
    for (const cell of table.querySelectorAll("tbody td")) cell.dataset.label = labels[cell.cellIndex];
    table.classList.add("stacked");
  }
  for (const frame of document.querySelectorAll(".scroll")) {
    frame.classList.toggle("wider", frame.scrollWidth > frame.clientWidth + 3);
  }
}

function show() {
  if (filters) showFilters();
  if (gaps) showGaps();
  fit();
}

document.querySelectorAll("table.sortable").forEach(makeSortable);
filters?.addEventListener("input", ({ target }) => {
  const isChanged = target.checked !== target.defaultChecked;
  remember(target.name, target.type === "search" ? target.value : isChanged && (target.checked ? "yes" : "no"));
  filter();
  if (gaps) showGaps();
});
document.querySelector("[name=against]")?.addEventListener("input", ({ target }) => {
  remember("against", target.value);
  show();
});
document.addEventListener("toggle", fit, true);
phone.addEventListener("change", show);
window.addEventListener("pageshow", show);
show();
