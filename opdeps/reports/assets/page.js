// Joins the parts: an event changes the address, and what depends on the change is drawn again.

const SMALLEST_VISIBLE_PANEL = 240; // In pixels. With less of it on the screen, the page scrolls.
let leavePanel = () => focusOn("table"); // Goes back to where the panel was opened from.
let hasClickMovedPage = false;

function drawControls() {
  const { binary, filters } = state;
  const measures = hasSizes(binary) ? ["needs", "own"].map((key) => [key, MEASURES[key].label]) : [];
  const groups = [...filters].map(([key, group]) => [key, `${group.label} (${number(group.operators.length)})`]);
  setOptions(byId("binary"), binaries.map(({ name }) => [name, name]), binary?.name);
  setOptions(byId("view"), viewsOf(binary), state.view);
  setOptions(byId("measure"), measures, state.measure);
  if (state.view === "components") byId("measure").closest("label").hidden = true;
  setOptions(byId("filter"), groups, state.filter);
  if (byId("search").value !== state.choices.search) byId("search").value = state.choices.search;
}

function draw() {
  const before = state;
  state = stateOf(readChoices());
  const differs = (field) => String(before.choices[field]) !== String(state.choices[field]);
  const changed = (...fields) => !before || ["binary", ...fields].some(differs);
  keepingFocus(() => {
    drawControls();
    if (changed() || before.missingBinary !== state.missingBinary) drawSummary();
    if (changed()) drawComponents();
    if (changed("search")) drawFoundComponents();
    if (changed("view", "measure", "zoom")) drawMap();
    if (changed("measure", "search", "filter", "sort", "order")) drawTable();
    if (changed("operator", "view", "measure")) drawPanel();
    markChosenTile();
    markChosenRow(changed("operator"));
    refreshLinks();
  });
}

// The entries of the history that the page has seen are marked, to tell Back from a pasted address.
function choose(change, replacesEntry = false) {
  const address = addressWith(change);
  history[replacesEntry || address === addressWith({}) ? "replaceState" : "pushState"]("seen", "", address);
  draw();
}

function revealPanel() {
  const { top } = byId("detail").getBoundingClientRect();
  if (top < 0 || top > innerHeight - SMALLEST_VISIBLE_PANEL) byId("detail").scrollIntoView();
}

function focusOn(part) {
  if (part === "panel") {
    byId("panel").querySelector("h2").focus({ preventScroll: true });
    revealPanel();
  } else {
    const section = byId(`${part}-section`);
    section.scrollIntoView({ block: "nearest" });
    (section.querySelector("a[tabindex='0']") ?? section.querySelector("h2")).focus();
  }
}

function follow(element) {
  const { change, focus } = links.get(element);
  if (element.closest("#comparison, #components, #found-components")) leavePanel = () => element.focus();
  else if (element.closest("#map-section")) leavePanel = () => focusOn("map");
  else if (!element.closest("#detail")) leavePanel = () => focusOn("table");
  hasClickMovedPage = true;
  choose(change);
  focusOn(focus);
}

// An operator comes before a component.
const matchAt = (index) => rowLinkAt(index) ?? byId("found-components").querySelector("a");
const bestMatch = () => matchAt(tableRows.indexOf(bestFirst(tableRows, state.choices.search)[0]));

function openAddress() {
  const isNew = history.state !== "seen";
  history.replaceState("seen", "");
  draw();
  if (isNew && state.choices.operator) focusOn("panel");
}

// Following a link scrolls or redraws, so the rest of a double click would land on something else.
function ignoreRepeatedClick(event) {
  if (event.detail <= 1) hasClickMovedPage = false;
  if (!hasClickMovedPage) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["mousedown", "click"]) document.addEventListener(type, ignoreRepeatedClick, { capture: true });
document.addEventListener("click", (event) => {
  const element = event.target.closest("a") ?? event.target.closest(":is(#operators, #components) tbody tr")?.querySelector("a");
  if (!links.has(element) || hasModifier(event) || event.shiftKey) return;
  event.preventDefault();
  follow(element);
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (hasModifier(event)) return;
  if (key === "/" && target !== byId("search")) byId("search").focus();
  else if (key === "Escape" && target.closest("#detail")) leavePanel();
  else if (key === "Escape" && target.closest("#map")) byId("trail").querySelector("a:last-of-type")?.click();
  else if (key === "ArrowDown" && target === byId("search")) matchAt(0)?.focus();
  else if (key === "Enter" && target === byId("search")) bestMatch()?.click();
  else return;
  event.preventDefault();
});
moveWithArrows(byId("map"), () => drawnTiles.size, (index) => [...drawnTiles.keys()][index]);
moveWithArrows(tableBody, () => tableRows.length, rowLinkAt, () => firstDrawnRow);
tableBody.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) scrollClearOfHeadings(target.closest("tr"));
});

byId("binary").onchange = ({ target }) => choose({ binary: target.value, zoom: [] });
byId("view").onchange = ({ target }) => choose({ view: target.value, zoom: [] });
byId("measure").onchange = ({ target }) => choose(measureChange(target.value));
byId("filter").onchange = ({ target }) => choose({ filter: target.value });
// A search is one entry in the history, however many letters it has.
byId("search").oninput = ({ target }) => choose({ search: target.value }, Boolean(state.choices.search && target.value));
byId("leave-panel").onclick = () => {
  hasClickMovedPage = true;
  leavePanel();
};
byId("scroller").onscroll = drawRowsNearView;
window.onhashchange = openAddress;
window.onpageshow = drawControls; // A browser may put back what the controls held on an earlier visit.

openAddress();
for (const code of document.querySelectorAll("#comparison code")) {
  const node = named.get(code.textContent);
  setChildren(code, node ? operatorLink(node) : breakable(code.textContent));
}
let drawnWidth = mapBox().width;
new ResizeObserver(() => {
  if (drawnWidth === mapBox().width) return;
  drawnWidth = mapBox().width;
  keepingFocus(() => {
    drawMap();
    markChosenTile();
  });
}).observe(byId("map"));
