// Small helpers for building elements and writing figures.

// Names come from the analysed code, so they only ever become text nodes and attribute values.
// An attribute or a child that is false, null or undefined is left out.
function html(tag, attributes, ...children) {
  const isGiven = (value) => value !== false && value != null;
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (isGiven(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isGiven)) element.append(child);
  return element;
}

const byId = (id) => document.getElementById(id);
const setChildren = (element, ...children) => element.replaceChildren(...html("div", {}, children).childNodes);
const joined = (parts, separator) => parts.filter(Boolean).map((part, index) => (index ? [separator, part] : part));

// A name or a path that wraps between its words, and not in the middle of one.
const breakable = (text) =>
  text.split(/(?<=::|[a-z0-9][_/]|\w\.(?!\w+:\d))(?=\w)/).map((word, index) => (index ? [html("wbr", {}), word] : word));

// `options` are pairs of a value and a label. A list with nothing to choose is hidden.
function setOptions(select, options, chosen) {
  const current = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(current) !== JSON.stringify(options)) {
    setChildren(select, options.map(([value, label]) => html("option", { value }, label)));
  }
  select.value = chosen;
  select.closest("label").hidden = options.length < 2;
}

const number = new Intl.NumberFormat("en").format;
const plural = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
const sumOf = (items, valueOf) => items.reduce((sum, item) => sum + valueOf(item), 0);
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
