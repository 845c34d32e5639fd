// Draws the binary's components: their table, their panel, and those that a search finds.

const componentsOf = (binary) => binary?.components ?? [];
const componentNamed = (binary, name) => componentsOf(binary).find((each) => each.name === name);
const componentLink = (component, attributes = {}) => link({ operator: component.name }, "panel", attributes, component.name);
const shareOf = (size, binary) => `${((100 * size) / binary.shipped).toFixed(1)}%`;
const partLabel = ({ name, files }) => (files ? `${name} (${number(files)})` : name);

// Each answer to "Needed", with the class that colours it and the sentence for its panel.
const NEEDS = {
  yes: ["needed", "The app needs it."],
  partly: ["in-part", "The app needs only some of it."],
  no: ["unneeded", "The app does not need it."],
  unknown: ["undecided", "Whether it is needed depends on your programs, which this report was not given."],
  "if the app calls it": ["chosen-by-you", "No program shows whether it is needed."],
  optional: ["chosen-by-you", "The app runs without it."],
};
const kindOfComponent = (component) => NEEDS[component.needed]?.[0] ?? "other";
const needBadge = (each) => each.needed && html("span", { class: `badge ${kindOfComponent(each)}` }, each.needed);

// Text in which `backticks` mark code.
const withCode = (text) => text.split("`").map((span, index) => (index % 2 ? html("code", {}, span) : span));

function componentTile(component) {
  const kind = kindOfComponent(component);
  const subjectOf = ({ name }) => (named.has(name) ? { node: named.get(name) } : { partOf: component });
  const partTileOf = (part) => newTile(partLabel(part), part.bytes, kind, [], subjectOf(part));
  const parts = component.parts.length > 1 ? component.parts.map(partTileOf) : [];
  return newTile(component.name, component.bytes, kind, parts, { component });
}

// Those with all the words in their name, their description or one of their parts that is no operator.
function matchingComponents(binary, search) {
  const words = wordsOf(search);
  const has = (text) => words.length > 0 && words.every((word) => text.toLowerCase().includes(word));
  const isInside = ({ about, parts }) => has(about) || parts.some(({ name }) => !named.has(name) && has(name));
  const all = componentsOf(binary);
  return [...all.filter((each) => has(each.name)), ...all.filter((each) => !has(each.name) && isInside(each))];
}

function drawFoundComponents() {
  const chip = (each) => componentLink(each, { class: `chip ${kindOfComponent(each)}` });
  const found = matchingComponents(state.binary, state.choices.search).map(chip);
  setChildren(byId("found-components"), found.length > 0 && ["Components:", found]);
}

function drawComponents() {
  const { binary } = state;
  const row = (component) => {
    const programs = component.parts.filter((part) => part.files && part.name !== component.name);
    const notes = programs.map((part) => html("small", { class: "quiet" }, `${partLabel(part)}: ${number(part.bytes)}`));
    const cells = [
      [componentLink(component), notes],
      number(component.bytes),
      shareOf(component.bytes, binary),
      needBadge(component),
      component.setting && html("code", {}, component.setting),
    ];
    return html("tr", {}, cells.map((cell) => html("td", {}, cell)));
  };
  byId("components-section").hidden = !componentsOf(binary).length;
  setChildren(byId("components").tBodies[0], componentsOf(binary).map(row));
  setChildren(byId("saving"), (binary?.savingLines ?? []).map((line) => html("p", {}, withCode(line))));
  const subject = componentsOf(binary).length ? "the operators and components" : "the operators";
  byId("search").setAttribute("aria-label", `Search ${subject}`);
}

function componentPanel(component) {
  const { binary } = state;
  const { least, most } = component.saving;
  const figure = (term, text) => html("div", {}, html("dt", {}, term), html("dd", {}, text));
  const partRow = (part) => {
    const name = named.has(part.name) ? operatorLink(named.get(part.name)) : breakable(partLabel(part));
    return html("tr", {}, html("td", {}, name), html("td", {}, number(part.bytes)));
  };
  return [
    panelHeading(component.name),
    html("p", {}, withCode(component.about)),
    component.needed && html("p", { id: "reason" }, needBadge(component), " ", NEEDS[component.needed][1]),
    html(
      "dl",
      { class: "figures" },
      figure("Bytes", `${number(component.bytes)} B`),
      figure("Share", shareOf(component.bytes, binary)),
      most > 0 && figure("A selection saves", `${least === most ? "about" : "up to"} ${number(most)} B`),
    ),
    html("h3", {}, "How to remove it"),
    component.setting ? html("p", {}, html("code", {}, component.setting)) : html("p", {}, "No setting removes it."),
    component.advice && html("p", {}, withCode(component.advice)),
    html("p", {}, link({ view: "components", zoom: [component.name] }, "map", {}, "Show on the map")),
    component.parts.length > 0 && [html("h3", {}, "What is in it"), html("table", {}, component.parts.map(partRow))],
  ];
}
