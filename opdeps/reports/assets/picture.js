// The panel's two diagrams. They are ordinary text and boxes, so they wrap on a narrow screen.

const MOST_NEIGHBOURS = 10;

// A box for a node. The one that the panel is about is no link.
function nodeBox(node, isChosen) {
  const attributes = { class: `box ${kindOf(node)}${isChosen ? " chosen" : ""}`, title: !node.role && node.reason };
  return isChosen ? html("span", attributes, breakable(node.name)) : operatorLink(node, attributes);
}

const placeInSource = (place) => html("code", { class: "quiet" }, breakable(place));

// A `details` element whose content is built when it is first opened.
function folded(summary, content) {
  const element = html("details", {}, html("summary", {}, summary));
  element.addEventListener("toggle", () => element.append(content()), { once: true });
  return element;
}

// A call's line, which unfolds to the C++ functions that make the call.
function callSite(caller, callee) {
  const { site, chain = [] } = caller.calls.get(callee) ?? {};
  if (!chain.length) {
    const why = callee.role ? "No line is known for this call." : "It takes an object of this class.";
    return html("p", { class: "quiet" }, why);
  }
  const frame = ([name, file, line]) => html("li", {}, html("code", {}, name), " ", placeInSource(`${file}:${line}`));
  const [, file, line] = site ?? chain[0];
  return folded(placeInSource(`${file}:${line}`), () => html("ol", { class: "frames" }, chain.map(frame)));
}

// From a root downwards, with the line of each call beside its arrow.
function chainPicture(chain) {
  const entries = chain.map((node, index) =>
    html(
      "li",
      {},
      index > 0 && html("div", { class: "arrow" }, callSite(chain[index - 1], node)),
      nodeBox(node, index === chain.length - 1),
      !node.role && node.reason && html("span", { class: "quiet" }, ` ${node.reason}`),
    ),
  );
  return html("ol", { class: "chain" }, entries);
}

// Callers on the left and callees on the right or, in a narrow panel, above and below.
function neighbourPicture(node, callers, callees) {
  const side = (name, members) => {
    const shown = members.length > MOST_NEIGHBOURS ? members.slice(0, MOST_NEIGHBOURS - 1) : members;
    const rest = members.length - shown.length;
    const entries = shown.map((member) => html("li", {}, nodeBox(member)));
    if (rest) entries.push(html("li", { class: "quiet" }, `and ${number(rest)} more, listed below`));
    return entries.length > 0 && html("ul", { class: name, "aria-label": name }, entries);
  };
  const arrow = (members) => members.length > 0 && html("span", { class: "link", "aria-hidden": "true" });
  const parts = [side("callers", callers), arrow(callers), nodeBox(node, true), arrow(callees), side("callees", callees)];
  return html("div", { class: "neighbours" }, parts);
}
