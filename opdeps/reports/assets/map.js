// Draws the map: its tiles and their labels, the trail of zoomed tiles, and the legend.

const LINE_HEIGHT = 15; // These two are as in the style of `.tile`.
const LABEL_PADDING = 10;
const LONGEST_NEEDED_NAME = 150; // In pixels. A name that is cut after this much still says enough.
const WRAPPED_LINE_FILL = 0.75; // Wrapped lines are not full.
const MOST_LISTED_OPERATORS = 5;
const LEGEND = {
  root: ROOT.one,
  dependency: "dependency",
  new: "new since the baseline",
  unlisted: `in the binary but ${NOT_SELECTED}`,
  needed: "needed",
  "in-part": "partly needed",
  unneeded: "not needed",
  undecided: "depends on your programs",
  "chosen-by-you": "your choice",
  mixed: "several kinds",
  other: "no one operator's",
};
const isInLegend = (kind) => state.view !== "sections" && !(state.view === "components" && kind === "other");

const ruler = document.createElement("canvas").getContext("2d");
const textWidth = (text) => ruler.measureText(text).width;
const linesBesideFigure = (height) => Math.floor((height - 4) / LINE_HEIGHT) - 1;
const mapBox = () => ({ x: 0, y: 0, width: byId("map").clientWidth, height: byId("map").clientHeight });
const amount = (size) => (state.view === "count" ? plural(size, "operator") : `${number(size)} B`);
const chipLabel = ({ name, size }) => [breakable(name), " ", html("span", { class: "figure" }, amount(size))];
let drawnTiles = new Map(); // From each link in the map to its tile.

// The name for a rectangle, and the lines that it may take. The figure is never cut, so this is null
// if there is no room for both.
function labelFor({ item, width, height }) {
  const room = width - LABEL_PADDING;
  const lines = linesBesideFigure(height);
  const name = item.node && textWidth(item.name) > room ? withoutNamespace(item.name) : item.name;
  const figureWidth = textWidth(amount(item.size));
  if (lines >= 0 && textWidth(name) + LABEL_PADDING + figureWidth <= room) return { name, lines: 0 };
  const capacity = lines === 1 ? room : lines * room * WRAPPED_LINE_FILL;
  const fits = lines > 0 && figureWidth <= room && capacity >= Math.min(textWidth(name), LONGEST_NEEDED_NAME);
  return fits ? { name, lines } : null;
}

// An operator's tile opens its panel. Any other tile, and one with tiles inside, is zoomed into.
// A component's tiles, but for its operators, only open its panel, which lists what is inside.
function tileLink(tile, zoom, attributes, ...children) {
  const node = tile.node ?? tile.owner ?? tile.component ?? tile.partOf;
  const zooms = (tile.children.length > 0 && !tile.component) || !node;
  const change = { ...(node && { operator: node.name }), ...(zooms && { zoom }) };
  const description = `${tile.name}: ${amount(tile.size)}`;
  const described = { ...attributes, title: description, "aria-label": description };
  const element = link(change, zooms ? "map" : "panel", described, children);
  element.classList.toggle("zooms", zooms);
  return element;
}

// Operators that are too small for tiles of their own are named in the lines that a label leaves free.
function operatorList({ item, width, height }, label) {
  const nameLines = label.lines && Math.ceil(textWidth(label.name) / ((width - LABEL_PADDING) * WRAPPED_LINE_FILL));
  const free = linesBesideFigure(height) - nameLines;
  const operators = largestOperatorsIn(item, Math.max(0, Math.min(free, MOST_LISTED_OPERATORS)));
  return operators.map(({ name }) => html("span", { class: "listed" }, withoutNamespace(name)));
}

// The elements for a rectangle and for those inside it, parents first.
function drawTile(placed, zoom, depth) {
  const { item, x, y, width, height } = placed;
  const label = labelFor(placed);
  const isLong = label && textWidth(label.name) > width - LABEL_PADDING;
  const headerLines = Math.min(label?.lines ?? 0, isLong ? 2 : 1);
  const headerHeight = (headerLines + 1) * LINE_HEIGHT + 5;
  const inner = { x: x + 3, y: y + headerHeight, width: width - 6, height: height - headerHeight - 3 };
  const hasRoom = label && !item.isRange && inner.height > LINE_HEIGHT;
  let inside = hasRoom ? layOut(item, inner, labelFor).filter(labelFor) : [];
  if (inside.every(({ item }) => item.owner || (item.isRange && !item.isAlphabetical))) inside = []; // They name nothing.

  const name = label && html("span", { class: "name" }, breakable(label.name));
  const figure = label && html("span", { class: "figure" }, amount(item.size));
  const attributes = { class: `tile ${item.kind}${label?.lines ? "" : " one-line"}`, "data-depth": depth };
  const listed = label && !inside.length && operatorList(placed, label);
  const element = tileLink(item, zoom, attributes, name, figure, listed);
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  element.style.setProperty("--lines", (inside.length ? headerLines : label?.lines) || 1);
  drawnTiles.set(element, item);
  return [element, inside.map((each) => drawTile(each, [...zoom, stepTo(each.item)], depth + 1))];
}

function drawTrail(trail, zoom) {
  const [top, shown] = [trail[0], trail.at(-1)];
  const above = trail.slice(0, -1).map((tile, depth) => link({ zoom: zoom.slice(0, depth) }, "map", {}, tile.name));
  const share = shown === top ? "" : `, ${((100 * shown.size) / top.size).toFixed(1)}% of the map`;
  setChildren(
    byId("trail"),
    joined([...above, html("strong", {}, breakable(shown.name))], " › "),
    html("span", { class: "quiet" }, ` ${amount(shown.size)}${share}${shown.meaning ? `. ${shown.meaning}.` : ""}`),
  );
}

// Under the map: its largest operators if none has a tile, and what the tiles in brackets stand for.
function drawMapNotes(shown) {
  const tiles = [...drawnTiles.values()];
  const largest = tiles.some((tile) => tile.node) ? [] : largestOperatorsIn(shown, MOST_LISTED_OPERATORS);
  const chip = (tile) => link({ operator: tile.name }, "panel", { class: `chip ${tile.kind}` }, chipLabel(tile));
  setChildren(byId("largest"), largest.length > 0 && ["Largest operators:", largest.map(chip)]);
  const meanings = new Map(tiles.filter((tile) => tile.meaning).map((tile) => [tile.name, tile.meaning]));
  const entry = ([name, meaning]) => html("span", {}, html("strong", {}, name), ` ${meaning}.`);
  const hasLists = Boolean(byId("map").querySelector(".listed"));
  const italics = hasLists && html("span", {}, html("em", {}, "In italics:"), " the largest operators in a tile.");
  setChildren(byId("meanings"), italics, [...meanings].map(entry));
}

function mapTitle() {
  if (state.view === "components") return "Bytes by component";
  if (state.view === "sections") return "Bytes by section";
  if (state.view === "count") return "Operators, each with those that only it needs";
  return state.measure === "own" ? "Own bytes of each operator" : "Bytes of each operator with its needs";
}

function drawMap() {
  const { fontSize, fontFamily } = getComputedStyle(byId("map"));
  ruler.font = `${fontSize} ${fontFamily}`;
  const trail = tilesAlong(topTile(state), state.choices.zoom);
  const [shown, zoom] = [trail.at(-1), trail.slice(1).map(stepTo)];
  const isLeaf = !shown.children.length && shown.size > 0;
  const placed = isLeaf ? [{ item: shown, ...mapBox() }] : layOut(shown, mapBox(), labelFor);
  const zoomTo = (tile) => (isLeaf ? zoom : [...zoom, stepTo(tile)]);
  drawnTiles = new Map();
  const tiles = placed.map((each) => drawTile(each, zoomTo(each.item), 0));
  setChildren(byId("map"), tiles.length ? tiles : html("p", { class: "quiet" }, "There is nothing to show."));

  const slivers = placed.filter((each) => !labelFor(each)).map(({ item }) =>
    tileLink(item, zoomTo(item), { class: `chip ${item.kind}` }, chipLabel(item)),
  );
  setChildren(byId("slivers"), slivers.length > 0 && ["Too small for a label:", slivers]);
  const kinds = new Set([...drawnTiles.values()].map((tile) => tile.kind));
  const entries = Object.entries(LEGEND).filter(([kind]) => kinds.has(kind) && isInLegend(kind));
  setChildren(byId("legend"), entries.map(([kind, label]) => html("span", {}, html("i", { class: kind }), label)));
  byId("map-title").textContent = mapTitle();
  drawTrail(trail, zoom);
  drawMapNotes(shown);
}

// Outlines the chosen operator's tile or, if that is not drawn, the innermost one that holds it.
function markChosenTile() {
  const elements = [...drawnTiles.keys()];
  const subject = state.node ?? state.component;
  const chosen = subject && elements.findLast((element) => contains(drawnTiles.get(element), subject));
  for (const element of elements) element.classList.toggle("chosen", element === chosen);
  setTabStop(elements, chosen ?? elements[0]);
}

// The zoom at which an operator's tile can be read, or null if it has none.
function zoomShowing(node, view) {
  const zoom = [];
  for (let tile = topTile({ ...state, view }); ; zoom.push(stepTo(tile))) {
    tile = layOut(tile, mapBox(), labelFor).find(({ item }) => contains(item, node))?.item;
    if (!tile) return null;
    if (tile.node === node) return zoom;
  }
}
