// The header's figures. Each says what it counts, and a count of operators leads to them in the table.

function countLink(filter, text) {
  const total = state.filters.get(filter)?.operators.length;
  return total ? link({ filter, search: "" }, "table", {}, text(total)) : null;
}

function selectionSummary() {
  const roles = [
    countLink("root", (total) => plural(total, ROOT.one, ROOT.many)),
    countLink("dependency", (total) => plural(total, "dependency", "dependencies")),
  ];
  const added = countLink("new", (total) => `${number(total)} new since the baseline`);
  const all = countLink("selected", () => data.selection);
  return joined([all ? [all, ": ", joined(roles, " and ")] : data.selection, added, data.runtime], " · ");
}

// The warnings count only some of the operators outside the selection, so those are counted apart.
function unselectedSummary(binary) {
  const all = countLink("unlisted", (total) => `${number(total)} ${NOT_SELECTED}`);
  if (!all || !data.hasSelection) return all;
  const total = state.filters.get("unlisted").operators.length;
  const some = (part, text) => part > 0 && `${part === total ? "" : `${number(part)} `}${text}`;
  const groups = [
    countLink("prunable", (part) => some(part, "which a selective build would drop")),
    some(binary.notSelective.size, "without TORCH_SELECTIVE_SCHEMA"),
    some(total - binary.prunable.size - binary.notSelective.size, "which no selection is known to drop"),
  ];
  return [all, " (", joined(groups, ", "), ")"];
}

function contentsSummary(binary) {
  const selected = [...binary.present].filter(isSelected).length;
  const groups = [`${number(selected)} ${data.hasSelection ? "selected" : "in the graph"}`, unselectedSummary(binary)];
  const all = countLink("present", (total) => `${plural(total, "operator")} in this binary`);
  const source = data.hasSelection ? "selection" : "graph";
  const absent = countLink("absent", (total) => `${number(total)} of the ${source} not in it`);
  return joined([all ? [all, ": ", joined(groups, " and ")] : "No operator was found in this binary", absent], " · ");
}

function drawSummary() {
  const { binary, missingBinary } = state;
  const line = (id, term, text) => [html("dt", {}, term), html("dd", { id }, text)];
  const lines = [line("selection-facts", data.hasSelection ? "Selection" : "Graph", selectionSummary())];
  if (binary) {
    const compressed = `${binary.isCompressedEstimate ? "about " : ""}${number(binary.compressed)} compressed`;
    lines.unshift(line("size-facts", "Size", `${number(binary.shipped)} bytes shipped · ${compressed}`));
    lines.push(line("binary-facts", "Binary", contentsSummary(binary)));
  }
  setChildren(byId("facts"), lines);
  byId("missing-binary").hidden = !missingBinary;
  byId("missing-binary").textContent =
    `The binary ${missingBinary} was not found in this report.${binary ? ` This is ${binary.name}.` : ""}`;
}
