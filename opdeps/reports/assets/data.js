// The report's data, which page.py writes, as linked objects.

const data = JSON.parse(byId("data").textContent);
const { nodes, steps, binaries } = data;
const named = new Map(nodes.map((node) => [node.name, node]));

// `kept` are the operators that are selected only because of this one.
for (const node of nodes) Object.assign(node, { callers: [], kept: [] });
for (const node of nodes) {
  const call = (site, chain) => ({ site: steps[chain[site]], chain: chain.map((index) => steps[index]) });
  node.calls = new Map(node.calls.map(([index, site, ...chain]) => [nodes[index], call(site, chain)]));
  for (const callee of node.calls.keys()) callee.callers.push(node);
  nodes[node.dominator]?.kept.push(node);
}
for (const binary of binaries) {
  for (const key of ["present", "prunable", "notSelective"]) {
    binary[key] = new Set(binary[key].map((index) => nodes[index]));
  }
  binary.sizes = new Map(binary.operators.map(([index, own, needs, shared]) => [nodes[index], { own, needs, shared }]));
}

const NOT_SELECTED = data.hasSelection ? "not selected" : "not in the graph";
// With no selection nothing was asked for, and every operator that the sources register is a start.
const ROOT = data.hasSelection ? { one: "root", many: "roots" } : { one: "registered", many: "registered" };
const MEASURES = {
  needs: { label: "With its needs", meaning: "Its own bytes, and those of the operators that only it needs" },
  own: { label: "Own bytes", meaning: "What a build without this operator would drop" },
  shared: { label: "Shared", meaning: "What it uses together with other operators" },
};

const isSelected = (node) => node.role === "root" || node.role === "dependency";
const roleOf = (node) => ({ root: ROOT.one, unlisted: NOT_SELECTED })[node.role] ?? node.role;
const kindOf = (node) => (node.isNew ? "new" : node.role || "other"); // The class that colours it.
const namespaceOf = (name) => name.split("::")[0];
const withoutNamespace = (name) => name.replace(/^\w+::/, "");
const hasSizes = (binary) => Boolean(binary?.sizes.size);
const keptCount = (node) => (node.keptCount ??= 1 + sumOf(node.kept, keptCount));

// The table's rows: the selection, and whatever else this binary has.
const operatorsOf = (binary) => nodes.filter((node) => isSelected(node) || (node.role && binary?.present.has(node)));

// An operator's bytes by one of MEASURES, or null if none were measured in this binary.
function bytesOf(node, measure, binary) {
  const sizes = binary.sizes.get(node);
  const own = sizes?.own ?? null;
  if (measure !== "needs") return own === null ? null : sizes[measure];
  // A binary that was measured without a selection has no needs added up yet.
  const parts = (own ?? 0) + sumOf(node.kept, (each) => bytesOf(each, "needs", binary) ?? 0);
  return Math.max(sizes?.needs ?? 0, parts) || own;
}

// The groups that the header counts and the table can be narrowed to. Empty ones are left out.
function filtersOf(binary) {
  const isPresent = (node) => Boolean(binary?.present.has(node));
  const tests = [
    ["", "All", () => true],
    ["selected", data.hasSelection ? "Selected" : "In the graph", isSelected],
    ["root", data.hasSelection ? "Roots" : "Registered", (node) => node.role === "root"],
    ["dependency", "Dependencies", (node) => node.role === "dependency"],
    ["new", "New since the baseline", (node) => node.isNew],
    ["present", "In this binary", isPresent],
    ["absent", "Not in this binary", (node) => binary && !isPresent(node)],
    ["unlisted", `In this binary, ${NOT_SELECTED}`, (node) => node.role === "unlisted"],
    ["prunable", "Not selected, and prunable", (node) => data.hasSelection && binary?.prunable.has(node)],
  ];
  const operators = operatorsOf(binary);
  const groups = tests.map(([key, label, test]) => [key, { label, operators: operators.filter(test) }]);
  return new Map(groups.filter(([key, group]) => !key || group.operators.length));
}
