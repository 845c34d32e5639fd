// All that the reader has chosen lives in the page's address, and the page is drawn from that alone:
//
//   #aten::add.Tensor?binary=libapp.so+(arm64)&measure=own&search=add&zoom=aten::linear
//
// "Choices" are the address's fields as text. The "state" is what they come to in this report.

const FIELDS = ["binary", "view", "measure", "search", "filter", "sort", "order"];

function readChoices() {
  const [operator, query] = location.hash.slice(1).split(/\?(.*)/s);
  const fields = new URLSearchParams(query);
  const choices = { operator, zoom: fields.getAll("zoom") };
  try {
    choices.operator = decodeURIComponent(operator);
  } catch {
    // A stray "%" was typed. The panel then says that there is no such operator.
  }
  for (const field of FIELDS) choices[field] = fields.get(field) ?? "";
  return choices;
}

function addressOf(choices) {
  const fields = new URLSearchParams(FIELDS.filter((field) => choices[field]).map((field) => [field, choices[field]]));
  for (const step of choices.zoom) fields.append("zoom", step);
  const query = String(fields);
  return `#${encodeURIComponent(choices.operator)}${query && `?${query}`}`.replaceAll("%3A", ":");
}

// A choice that this report does not offer falls back on the default.
function stateOf(choices) {
  const oneOf = (options, wanted) => (options.includes(wanted) ? wanted : options[0]);
  const binary = binaries.find((each) => each.name === choices.binary) ?? binaries[0];
  const filters = filtersOf(binary);
  const measure = hasSizes(binary) ? oneOf(["needs", "own"], choices.measure) : "count";
  const sort = oneOf([measure, ...columnsOf(binary).map((column) => column.key)], choices.sort);
  return {
    choices: { ...choices, binary: binaries.length > 1 ? binary.name : "" },
    missingBinary: choices.binary === binary?.name ? "" : choices.binary,
    node: nodeNamed(choices.operator),
    component: componentNamed(binary, choices.operator),
    binary,
    view: oneOf(viewsOf(binary).map(([key]) => key), choices.view),
    measure,
    filters,
    filter: oneOf([...filters.keys()], choices.filter),
    sort,
    isBestFirst: Boolean(choices.search.trim()) && sort !== choices.sort && !choices.order,
    order: choices.order === "ascending" || choices.order === "descending" ? choices.order : usualOrder(sort),
  };
}

let state;
const addressWith = (change) => addressOf({ ...state.choices, ...change });

// A link changes some choices and keeps the others, so its target follows the state.
// `focus` says where the keyboard goes when it is followed: "panel", "map" or "table".
const links = new WeakMap();

function link(change, focus, attributes, ...children) {
  const element = html("a", { ...attributes, href: addressWith(change) }, children);
  links.set(element, { change, focus });
  return element;
}

const operatorLink = (node, attributes = {}) => link({ operator: node.name }, "panel", attributes, breakable(node.name));

function refreshLinks() {
  for (const element of document.querySelectorAll("a")) {
    if (links.has(element)) element.setAttribute("href", addressWith(links.get(element).change));
  }
}
