// Draws the panel: all that the report knows about one operator.

const MOST_SUGGESTIONS = 8;
const panelHeading = (...text) => html("h2", { tabindex: -1 }, text);

function whyUnselected(node, binary) {
  if (!binary.present.has(node)) return `It is ${NOT_SELECTED}.`;
  const fact = `It is in the binary but ${NOT_SELECTED}.`;
  if (!data.hasSelection) return fact;
  if (binary.prunable.has(node)) {
    return `${fact} A build from this selection would drop it, so this one ignored it or used another.`;
  }
  if (binary.notSelective.has(node)) {
    return `${fact} No build can leave it out until its schema is in TORCH_SELECTIVE_SCHEMA.`;
  }
  if (!node.kernels.length) {
    return `${fact} The graph has no registration of it, so whether a build can drop it is not known.`;
  }
  return `${fact} Its registration does not depend on the selection.`;
}

function reasonFor(node, binary) {
  if (node.role === "unlisted") return whyUnselected(node, binary);
  if (node.role !== "root" || data.hasSelection) return node.reason;
  return "The report has no selection, so it does not show whether the app needs this operator.";
}

function sizeFacts(node, binary) {
  const figures = Object.entries(hasSizes(binary) ? MEASURES : {}).map(([key, { label, meaning }]) => {
    const size = bytesOf(node, key, binary);
    return size !== null && html("div", { title: meaning }, html("dt", {}, label), html("dd", {}, `${number(size)} B`));
  });
  const others = binaries.filter((other) => other.present.has(node));
  const elsewhere = others.map((other) => link({ binary: other.name, zoom: [] }, "panel", {}, other.name));
  const remark = !binary.present.has(node)
    ? ["It is not in this binary.", elsewhere.length > 0 && [" It is in ", joined(elsewhere, ", "), "."]]
    : bytesOf(node, "own", binary) === null && "It is in this binary, but its bytes were not measured.";
  return [remark && html("p", {}, remark), figures.some(Boolean) && html("dl", { class: "figures" }, figures)];
}

// Every caller or callee, with the C++ behind each call.
function callList(title, others, siteOf) {
  const entry = (other) => html("li", {}, html("code", {}, operatorLink(other)), siteOf(other));
  const list = () => html("ul", { class: "calls" }, others.map(entry));
  return others.length > 0 && folded(`${title} (${number(others.length)})`, list);
}

function operatorPanel(node) {
  const { binary } = state;
  const chain = [node];
  while (nodes[chain[0].caller]) chain.unshift(nodes[chain[0].caller]);
  const selectedFirst = (others) => [...others].sort((a, b) => (a.role === "unlisted") - (b.role === "unlisted"));
  const [callers, callees] = [node.callers, node.calls.keys()].map(selectedFirst);
  const kernels = node.kernels.map(([what, where]) => html("li", {}, html("code", {}, what), " ", placeInSource(where)));
  const selectionTitle = node.role === "unlisted" ? "How the selection reaches it" : "Why it is kept";
  const chainTitle = data.hasSelection ? selectionTitle : "How it is reached";
  const inPlaceOfComponents = state.view === "components" && { view: hasSizes(binary) ? "all" : "count" };
  const zoom = zoomShowing(node, inPlaceOfComponents.view ?? state.view);
  return [
    panelHeading(breakable(node.name)),
    html("p", { id: "reason" }, node.role && [roleBadge(node), " "], reasonFor(node, binary)),
    binary && node.role && sizeFacts(node, binary),
    zoom && html("p", {}, link({ zoom, ...inPlaceOfComponents }, "map", {}, "Show on the map")),
    chain.length > 1 && [html("h3", {}, chainTitle), chainPicture(chain)],
    html("h3", {}, `${plural(callers.length, "caller")} and ${plural(callees.length, "callee")} in this report`),
    callers.length + callees.length > 0 && neighbourPicture(node, callers, callees),
    callList("Where it is called", callers, (caller) => callSite(caller, node)),
    callList("Where it calls", callees, (callee) => callSite(node, callee)),
    kernels.length > 0 && [html("h3", {}, "Registered"), html("ul", {}, kernels)],
  ];
}

// Suggests the operators that match the longest start of the name that any does.
function notFoundPanel(name) {
  const operators = nodes.filter((node) => node.role);
  const namespaces = new Set(operators.map((node) => namespaceOf(node.name)));
  const respelt = spellingsOf(name).find((each) => namespaces.has(namespaceOf(each))) ?? name;
  const bare = withoutNamespace(respelt).slice(0, 100);
  const isElsewhere = (node) => namespaceOf(node.name) !== namespaceOf(respelt);
  const candidates = operators.sort((a, b) => isElsewhere(a) - isElsewhere(b));
  let similar = [];
  for (let length = bare.length; length >= Math.max(2, bare.length / 3) && !similar.length; length--) {
    const start = bare.slice(0, length);
    similar = bestFirst(matching(candidates, start), start).slice(0, MOST_SUGGESTIONS);
  }
  const places = `${data.hasSelection ? "selection" : "graph"}${binaries.length ? " or its binaries" : ""}`;
  return [
    panelHeading(breakable(name)),
    html("p", { class: "warning" }, `This operator was not found in the report's ${places}.`),
    similar.length > 0 && [
      html("h3", {}, "Similar names"),
      html("ul", {}, similar.map((node) => html("li", {}, html("code", {}, operatorLink(node))))),
    ],
  ];
}

function drawPanel() {
  const name = state.choices.operator;
  const hint = [
    panelHeading("No operator is chosen"),
    html("p", { class: "quiet" }, "Choose one in the map or the table to see why it is kept, and what it calls."),
  ];
  const chosen = state.node ? operatorPanel(state.node) : state.component && componentPanel(state.component);
  setChildren(byId("panel"), chosen ?? (name ? notFoundPanel(name) : hint));
  byId("leave-panel").hidden = !name;
  byId("detail").scrollTop = 0;
}
