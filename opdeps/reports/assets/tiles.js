// What the map shows, as a tree of tiles. A tile's `children` add up to its `size`.
// `kind` is the class that colours it, and `node` its operator, if it is one. The tile for an
// operator's own share, inside the operator's tile, has that operator as its `owner`. A tile may
// stand for a `component` instead, or be `partOf` one.

const MOST_UNGROUPED = 60;
const TILE_MEANINGS = new Map([
  ["[itself]", "The operator of the tile around it, without those that it needs"],
  ["[own bytes]", "The operator of the tile around it, without those that it needs"],
  ["[shared within]", "What only the operators in the tile around it share"],
  ["[no symbol]", "Code and data that no symbol names"],
  ["[no namespace]", "Symbols outside any C++ namespace"],
  ["[shared by operators]", "What several operators use, counted once"],
  ["[kept whatever the operators]", "What static initialisers, exports and the entry point reach"],
  ["[unattributed]", "Headers, padding, and whatever no reference was found to"],
]);

function viewsOf(binary) {
  const sections = binary ? [["sections", "Sections"]] : [];
  const first = componentsOf(binary).length ? [["components", "Components"]] : [];
  if (hasSizes(binary)) return [...first, ["all", "Whole binary"], ["operators", "Operators only"], ...sections];
  return [...first, ...sections, ["count", "Number of operators"]];
}

const largestFirst = (a, b) => b.size - a.size || compare(a.name, b.name);

function newTile(name, size, kind, children = [], more = {}) {
  const visible = children.filter((child) => child.size > 0);
  return { name, size, kind, children: visible.sort(largestFirst), meaning: TILE_MEANINGS.get(name), ...more };
}

function groupTile(name, children, more) {
  const kinds = [...new Set(children.filter((child) => child.size > 0).map((child) => child.kind))];
  const kind = kinds.length === 1 ? kinds[0] : "mixed";
  return newTile(name, sumOf(children, (child) => child.size), kind, children, more);
}

// The children of `parent` from `start` up to `end`, as one tile. The address calls it by their ranks.
function rangeTile(parent, start, end) {
  const children = parent.children.slice(start, end);
  const [first, last] = [children[0], children.at(-1)];
  const names = `[${withoutNamespace(first.name)} … ${withoutNamespace(last.name)}]`;
  const isAlphabetical = first.size === last.size;
  const name = isAlphabetical ? names : `[${number(children.length)} ${start ? "smaller" : "largest"}]`;
  return groupTile(name, children, { step: `${start + 1}-${end}`, isRange: true, isAlphabetical });
}

// What the address calls a tile among its siblings.
const stepTo = (tile) => tile.step ?? tile.name;

// The tiles from `top` down along an address's `zoom`, as far as those exist.
function tilesAlong(top, zoom) {
  const trail = [top];
  for (const step of zoom) {
    const parent = trail.at(-1);
    const [start, end] = step.match(/^(\d+)-(\d+)$/)?.slice(1).map(Number) ?? [];
    const isRange = 1 <= start && start < end && end <= parent.children.length;
    const next = parent.children.find((child) => child.name === step) ?? (isRange && rangeTile(parent, start - 1, end));
    if (!next) break;
    trail.push(next);
  }
  return trail;
}

// Whether an operator or a component is in a tile, at any depth.
const contains = (tile, subject) =>
  (tile.node ?? tile.component) === subject || tile.children.some((child) => contains(child, subject));

// The tiles of the largest operators in a tile, leaving out those that are inside another operator's.
function largestOperatorsIn(tile, count) {
  const inside = (parent) => parent.children.flatMap((child) => (child.node ? child : inside(child)));
  return inside(tile).sort(largestFirst).slice(0, count);
}

const partTile = ([name, size, parts = []]) => newTile(name, size, "other", parts.map(partTile));

// An operator with the operators that only it needs inside. With no binary, each counts as one.
function nestedTile(node, binary) {
  const [own, size] = binary ? ["own", "needs"].map((key) => bytesOf(node, key, binary) ?? 0) : [1, keptCount(node)];
  const kept = node.kept.map((each) => nestedTile(each, binary));
  const rest = size - own - sumOf(kept, (each) => each.size);
  const itself = newTile(binary ? "[own bytes]" : "[itself]", own, kindOf(node), [], { owner: node });
  const shared = newTile("[shared within]", rest, "other");
  return newTile(node.name, size, kindOf(node), size > own ? [...kept, itself, shared] : [], { node });
}

// Thousands of operators that each count as one are easier to find by namespace.
function byNamespace(tiles) {
  const groups = new Map(tiles.map((tile) => [namespaceOf(tile.name), []]));
  for (const tile of tiles) groups.get(namespaceOf(tile.name)).push(tile);
  if (tiles.length <= MOST_UNGROUPED || groups.size < 2) return tiles;
  return [...groups].map(([namespace, members]) => groupTile(`${namespace}::*`, members));
}

// One tile for the selected operators and one for the others, so that each has its sum.
function bySelection(tiles) {
  const isUnselected = (tile) => tile.kind === "unlisted";
  const groups = [
    [data.hasSelection ? "[selected operators]" : "[operators]", tiles.filter((tile) => !isUnselected(tile))],
    [`[${NOT_SELECTED}]`, tiles.filter(isUnselected), `Operators that are in the binary but ${NOT_SELECTED}`],
  ];
  return groups.map(([name, members, meaning]) => groupTile(name, members, { meaning })).filter((group) => group.size);
}

const topTiles = new Map();

// The tile that the whole map stands for. A large binary's has tens of thousands inside, so it is kept.
function topTile({ binary, view, measure }) {
  const key = [binaries.indexOf(binary), view, measure].join();
  if (!topTiles.has(key)) topTiles.set(key, newTopTile(binary, view, measure));
  return topTiles.get(key);
}

function newTopTile(binary, view, measure) {
  if (view === "components") return groupTile("All components", componentsOf(binary).map(componentTile));
  if (view === "sections") return groupTile("All sections", binary.sections.map(partTile));
  const operators = operatorsOf(binary);
  const outermost = operators.filter((node) => !nodes[node.dominator]);
  if (view === "count") return groupTile("All operators", byNamespace(outermost.map((node) => nestedTile(node))));
  const flatTile = (node) => newTile(node.name, bytesOf(node, "own", binary) ?? 0, kindOf(node), [], { node });
  const tiles = measure === "own" ? operators.map(flatTile) : outermost.map((node) => nestedTile(node, binary));
  const groups = bySelection(tiles);
  if (view === "operators") return groupTile("All operators", groups.length > 1 ? groups : tiles);
  // What only one operator's needs share is inside its tile already.
  const [shared, ...others] = binary.others.map(partTile);
  const inside = sumOf(tiles, (tile) => tile.size) - sumOf(operators, (node) => bytesOf(node, "own", binary) ?? 0);
  if (inside) {
    const meaning = "What operators in different tiles use, counted once";
    Object.assign(shared, { name: "[shared between these groups]", size: shared.size - inside, meaning });
  }
  return groupTile("Whole binary", [...groups, shared, ...others]);
}
