const data = JSON.parse(byId("data").textContent);
const { nodes, steps, binaries } = data;
const named = new Map(nodes.map((node) => [node.name, node]));
const operators = nodes.filter((node) => node.role);
for (const node of nodes) Object.assign(node, { callers: [], kept: [] });
for (const node of nodes) {
  const call = (site, chain) => ({ site: steps[chain[site]], chain: chain.map((n) => steps[n]) });
  node.calls = new Map(node.calls.map(([index, site, ...chain]) => [nodes[index], call(site, chain)]));
  for (const callee of node.calls.keys()) callee.callers.push(node);
  nodes[node.dominator]?.kept.push(node);
}

const ROWS_AT_A_TIME = 150;
const state = { binary: null, chosen: null, sort: null, isDescending: true, rows: [] };
const hasSizes = () => Boolean(state.binary?.operators.length);

function setOptions(select, options) {
  select.replaceChildren(...options.map(([value, label]) => html("option", { value }, label)));
  select.hidden = options.length < 2;
}

function useBinary() {
  const binary = (state.binary = binaries[byId("binary").value]);
  for (const node of nodes) Object.assign(node, { own: 0, retained: 0, shared: 0 });
  for (const [index, own, retained, shared] of binary?.operators ?? []) {
    Object.assign(nodes[index], { own, retained, shared });
  }
  const views = hasSizes() ? [["all", "By operator"], ["operators", "Operators only"]] : [];
  if (binary) views.push(["sections", "By section"]);
  if (!hasSizes()) views.push(["count", "By number of operators"]);
  setOptions(byId("view"), views);
  const sizes = binary ? [`${number(binary.shipped)} bytes shipped`, `${number(binary.compressed)} compressed`] : [];
  byId("facts").textContent = [...sizes, ...data.facts].join(" · ");
  [state.sort, state.isDescending] = hasSizes() ? ["own", true] : ["name", false];
  drawMap();
  drawTable();
  drawDetail();
}

function mapItems(view) {
  const plain = (rows) => rows.map(([name, size]) => ({ name, size, kind: "other" }));
  if (view === "sections") return plain(state.binary.sections);
  const item = (node) => {
    const children = node.kept.map(item);
    const size = view === "count" ? children.reduce((sum, child) => sum + child.size, 1) : node.retained;
    return { name: node.name, node, size, children, kind: kindOf(node) };
  };
  const items = operators.filter((node) => !nodes[node.dominator]).map(item);
  if (view !== "all") return items;
  // What only one operator's dependencies share is inside its rectangle already.
  const [shared, ...rest] = plain(state.binary.others);
  const inside = items.reduce((sum, it) => sum + it.size, 0) - operators.reduce((sum, n) => sum + n.own, 0);
  if (inside) Object.assign(shared, { name: "[shared between these groups]", size: shared.size - inside });
  return [...items, shared, ...rest];
}

function drawMap() {
  const [map, view] = [byId("map"), byId("view").value];
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  byId("map-title").textContent = view === "count" ? "What each operator alone keeps" : "Size";
  const tiles = layOut(mapItems(view), whole).map(({ item, x, y, width, height }) => {
    const exact = plural(item.size, view === "count" ? "operator" : "byte");
    const attributes = { class: `tile ${item.kind}`, title: `${item.name}: ${exact}` };
    if (item.node) Object.assign(attributes, { href: linkTo(item.node), tabindex: -1 });
    const label = `${item.name} ${view === "count" ? (item.size > 1 ? item.size : "") : roundSize(item.size)}`;
    const tile = html(item.node ? "a" : "div", attributes, width > 36 && height > 15 ? label : "");
    Object.assign(tile.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    return tile;
  });
  map.replaceChildren(...tiles);
  markChosen();
}

function columns() {
  const sizes = [
    ["own", "Own bytes", "What a build without this operator would drop"],
    ["retained", "With its needs", "Also the operators that only this one needs"],
    ["shared", "Shared", "What it uses together with other operators"],
  ];
  const counts = [["in", "Callers", "Operators that call it"], ["out", "Calls", "Operators that it calls"]];
  return [["name", "Operator", ""], ["role", "Role", ""], ...(hasSizes() ? sizes : counts)];
}

const valueOf = (node, key) => (key === "in" ? node.callers.length : key === "out" ? node.calls.size : node[key]);

function drawTable() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const role = byId("role").value;
  const sign = state.isDescending ? -1 : 1;
  const order = (a, b) => (a < b ? -sign : a > b ? sign : 0);
  state.rows = operators
    .filter((node) => !role || node.role === role || (role === "new" && node.isNew))
    .filter((node) => words.every((word) => node.name.toLowerCase().includes(word)))
    .sort((a, b) => order(valueOf(a, state.sort), valueOf(b, state.sort)));
  const headings = columns().map(([key, label, title]) => {
    const button = html("button", { title }, label);
    button.onclick = () => {
      state.isDescending = state.sort === key ? !state.isDescending : key !== "name";
      state.sort = key;
      drawTable();
    };
    const sorted = state.isDescending ? "descending" : "ascending";
    return html("th", state.sort === key ? { "aria-sort": sorted } : {}, button);
  });
  byId("operators").tHead.rows[0].replaceChildren(...headings);
  byId("operators").tBodies[0].replaceChildren();
  byId("scroller").scrollTop = 0;
  byId("shown").textContent = `${number(state.rows.length)} of ${number(operators.length)}`;
  addRows();
}

// Thousands of rows would make typing slow, so they are added as the table is scrolled.
function addRows() {
  const body = byId("operators").tBodies[0];
  for (const node of state.rows.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME)) {
    const row = html(
      "tr",
      {},
      html("td", {}, html("a", { href: linkTo(node) }, node.name)),
      html("td", {}, html("span", { class: `badge ${kindOf(node)}` }, `${node.isNew ? "new " : ""}${node.role}`)),
      columns().slice(2).map(([key]) => html("td", {}, valueOf(node, key) ? number(valueOf(node, key)) : "")),
    );
    row.onclick = () => (location.hash = linkTo(node));
    body.append(row);
  }
  markChosen();
}

function markChosen() {
  const link = state.chosen && linkTo(state.chosen);
  for (const each of document.querySelectorAll("#map a, #operators tbody a")) {
    (each.closest("tr") ?? each).classList.toggle("chosen", each.getAttribute("href") === link);
  }
}

function siteOf(caller, callee) {
  const step = caller.calls.get(callee)?.site;
  return step ? `${step[1]}:${step[2]}` : "";
}

// Each call unfolds to the C++ functions that make it. Those are built when they are asked for.
function callList(title, pairs) {
  const entries = pairs.map(([caller, callee]) => {
    const [from, to] = [caller, callee].map((node) => html("a", { href: linkTo(node) }, html("code", {}, node.name)));
    const entry = html("details", {}, html("summary", {}, from, " → ", to));
    const unfold = () => {
      const lines = (caller.calls.get(callee)?.chain ?? []).map(([name, file, line]) =>
        html("li", {}, html("code", {}, name), " ", html("code", { class: "quiet" }, `${file}:${line}`)),
      );
      entry.append(lines.length ? html("ol", {}, lines) : html("p", {}, "It takes an object of this class."));
    };
    entry.addEventListener("toggle", unfold, { once: true });
    return entry;
  });
  return pairs.length ? [html("h3", {}, title), ...entries] : [];
}

function drawDetail() {
  let name = "";
  try {
    name = decodeURIComponent(location.hash.slice(1));
  } catch {
    // An address that was typed by hand chooses nothing.
  }
  const node = (state.chosen = named.get(name));
  markChosen();
  if (!node) {
    const hint = "Click an operator to see why it is kept, and what it calls.";
    return byId("detail").replaceChildren(html("p", { class: "quiet" }, hint));
  }
  const chain = [node];
  while (nodes[chain[0].caller]) chain.unshift(nodes[chain[0].caller]);
  const facts = [node.reason];
  if (node.retained) {
    facts.push(`${number(node.own)} own bytes`, `${number(node.retained)} with its needs`, `${number(node.shared)} shared`);
  }
  const callees = [...node.calls.keys()];
  const kernels = node.kernels.map(([what, where]) =>
    html("li", {}, html("code", {}, what), " ", html("code", { class: "quiet" }, where)),
  );
  byId("detail").replaceChildren(
    html("h2", {}, node.name),
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    ...(chain[1] ? [html("h3", {}, "Why it is kept"), chainPicture(chain, siteOf)] : []),
    html("h3", {}, `${plural(node.callers.length, "caller")} and ${plural(callees.length, "callee")}`),
    neighbourPicture(node, node.callers, callees),
    ...callList("The chain", chain.slice(1).map((callee, index) => [chain[index], callee])),
    ...callList("Calls", callees.map((callee) => [node, callee])),
    ...callList("Called by", node.callers.map((caller) => [caller, node])),
    ...(kernels.length ? [html("h3", {}, "Registered"), html("ul", {}, kernels)] : []),
  );
  byId("detail").scrollTop = 0;
}

for (const code of document.querySelectorAll("#comparison code")) {
  const node = named.get(code.textContent);
  if (node) code.replaceChildren(html("a", { href: linkTo(node) }, node.name));
}
setOptions(byId("binary"), binaries.map((binary, index) => [index, binary.name]));
const roles = [...new Set(operators.flatMap((node) => (node.isNew ? [node.role, "new"] : [node.role])))];
setOptions(byId("role"), [["", "Any role"], ...(roles.length > 1 ? roles.map((role) => [role, role]) : [])]);
byId("binary").onchange = useBinary;
byId("view").onchange = window.onresize = drawMap;
byId("search").oninput = byId("role").onchange = drawTable;
byId("scroller").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) addRows();
};
window.onhashchange = () => {
  drawDetail();
  byId("detail").scrollIntoView({ block: "nearest" });
};
useBinary();
