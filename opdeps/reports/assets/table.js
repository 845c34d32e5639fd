// Draws the table of operators.

const ROWS_AT_A_TIME = 80;
const tableBody = byId("operators").tBodies[0];
let tableRows = []; // The operators that pass the search and the filter, drawn or not.
let firstDrawnRow = 0;

const usualOrder = (key) => (key === "name" || key === "role" ? "ascending" : "descending");
const isSortedBy = (key) => key === state.sort && !state.isBestFirst;
const roleBadge = (node) => html("span", { class: `badge ${kindOf(node)}` }, `${node.isNew ? "new " : ""}${roleOf(node)}`);

// A column's `value` is null for an operator that has no bytes measured in this binary.
function columnsOf(binary) {
  const column = (key, label, meaning, value) => ({ key, label, meaning, value });
  const always = [column("name", "Operator", null, (node) => node.name), column("role", "Role", null, roleOf)];
  if (hasSizes(binary)) {
    const bytes = ([key, { label, meaning }]) => column(key, label, meaning, (node) => bytesOf(node, key, binary));
    return [...always, ...Object.entries(MEASURES).map(bytes)];
  }
  return [
    ...always,
    column("count", "Operators kept", "Itself, and the operators that only it needs", keptCount),
    column("callers", "Callers", "How many operators and classes call it", (node) => node.callers.length),
    column("callees", "Callees", "How many operators and classes it calls", (node) => node.calls.size),
  ];
}

// Sorting by one of the map's measures switches the map too, so that both start with the same operator.
function sortBy(key) {
  const reversed = state.order === "ascending" ? "descending" : "ascending";
  const order = isSortedBy(key) && reversed !== usualOrder(key) ? reversed : "";
  const isMeasure = key === "needs" || key === "own";
  choose({ ...(isMeasure && measureChange(key)), sort: key, order });
}

const measureChange = (measure) => ({ measure, sort: "", order: "", ...(measure !== state.measure && { zoom: [] }) });

// The buttons outlive a change of order, and so the one that was pressed keeps the focus.
function drawHeadings(columns) {
  const row = byId("operators").tHead.rows[0];
  const keys = columns.map((column) => column.key);
  if (row.dataset.keys !== keys.join()) {
    row.dataset.keys = keys.join();
    const headings = columns.map(({ key, label, meaning }) => {
      const button = html("button", { title: meaning }, label);
      button.onclick = () => sortBy(key);
      return html("th", { scope: "col" }, button);
    });
    setChildren(row, headings);
  }
  keys.forEach((key, index) => row.cells[index].setAttribute("aria-sort", isSortedBy(key) ? state.order : "none"));
}

function drawTable() {
  const { binary, filters, choices } = state;
  const columns = columnsOf(binary);
  const { value } = columns.find((column) => column.key === state.sort);
  const sign = state.order === "ascending" ? 1 : -1;
  const group = filters.get(state.filter);
  const sorted = group.operators
    .map((node) => [node, value(node)])
    .sort(([, a], [, b]) => (a === null) - (b === null) || sign * compare(a, b));
  tableRows = matching(sorted.map(([node]) => node), choices.search);
  if (state.isBestFirst) tableRows = bestFirst(tableRows, choices.search);

  drawHeadings(columns);
  tableBody.replaceChildren();
  byId("scroller").scrollTop = 0;
  const isMixed = filters.has("unlisted");
  const selected = data.hasSelection ? "selected" : "in the graph";
  const scope = state.filter ? `under “${group.label}”` : isMixed ? `${selected} or in this binary` : selected;
  const matches = choices.search.trim() ? `${plural(tableRows.length, "match", "matches")} among ` : "";
  const order = state.isBestFirst && tableRows.length > 1 ? " The best matches come first." : "";
  const unit = hasSizes(binary) ? " Sizes are in bytes." : "";
  byId("shown").textContent = `${matches}${plural(group.operators.length, "operator")} ${scope}.${order}${unit}`;
  byId("no-rows").hidden = tableRows.length > 0;
  rowLinkAt(0);
}

function figureCells(node) {
  const { binary } = state;
  const values = columnsOf(binary).slice(2).map((column) => column.value(node));
  const known = values.filter((value) => value !== null); // The unknown ones are always the last.
  const missing = values.length - known.length;
  const why = binary?.present.has(node) ? "not measured" : "not in this binary";
  return [
    known.map((value) => html("td", {}, number(value))),
    missing > 0 && html("td", { class: `quiet spans-${missing}`, colspan: missing }, why),
  ];
}

function drawRow(node) {
  const isAbsent = state.binary && !hasSizes(state.binary) && !state.binary.present.has(node);
  const absence = isAbsent && html("span", { class: "quiet" }, " not in this binary");
  const name = html("td", {}, operatorLink(node, { tabindex: -1 }), absence);
  const attributes = { class: node === state.node && "chosen" };
  return html("tr", attributes, name, html("td", {}, roleBadge(node)), figureCells(node));
}

// The link in the row at `index`. Thousands of rows take seconds to draw, so the table has only a
// run of them, which grows at either end, and starts anew for a row that is far away.
function rowLinkAt(index) {
  if (index < 0 || index >= tableRows.length) return undefined;
  const rows = (start, end) => tableRows.slice(start, end).map(drawRow);
  const [start, end] = [Math.max(index - ROWS_AT_A_TIME, 0), index + ROWS_AT_A_TIME];
  const drawnEnd = firstDrawnRow + tableBody.rows.length;
  if (end < firstDrawnRow || start > drawnEnd || !tableBody.rows.length) {
    firstDrawnRow = start;
    setChildren(tableBody, rows(start, end));
  } else if (index >= drawnEnd) {
    tableBody.append(...rows(drawnEnd, end));
  } else if (index < firstDrawnRow) {
    const heightBefore = tableBody.offsetHeight;
    tableBody.prepend(...rows(start, firstDrawnRow));
    firstDrawnRow = start;
    byId("scroller").scrollTop += tableBody.offsetHeight - heightBefore;
  }
  return tableBody.rows[index - firstDrawnRow].querySelector("a");
}

function drawRowsNearView() {
  const { scrollTop, scrollHeight, clientHeight } = byId("scroller");
  if (scrollTop + 2 * clientHeight > scrollHeight) rowLinkAt(firstDrawnRow + tableBody.rows.length);
  if (scrollTop < clientHeight) rowLinkAt(firstDrawnRow - 1);
}

// The headings stay on top of the rows, and take more lines the narrower the screen is.
function scrollClearOfHeadings(row) {
  byId("scroller").style.scrollPaddingTop = `${byId("operators").tHead.offsetHeight}px`;
  row.scrollIntoView({ block: "nearest" });
}

// Highlights the chosen operator's row. If it `isNewChoice`, the table is scrolled to it as well.
function markChosenRow(isNewChoice) {
  const index = tableRows.indexOf(state.node);
  const target = isNewChoice ? rowLinkAt(index) : undefined;
  [...tableBody.rows].forEach((row, offset) => row.classList.toggle("chosen", firstDrawnRow + offset === index));
  const rowLinks = tableBody.querySelectorAll("a");
  setTabStop(rowLinks, target ?? tableBody.querySelector("a[tabindex='0']") ?? rowLinks[0]);
  if (!target) return;
  const scroller = byId("scroller");
  const [frame, place] = [scroller, target.closest("tr")].map((element) => element.getBoundingClientRect());
  const isHidden = place.top < frame.top + byId("operators").tHead.offsetHeight || place.bottom > frame.bottom;
  if (isHidden) scroller.scrollTop += place.top - frame.top - frame.height / 2;
}
