// Names come from the analysed code, so they only ever become text nodes and attribute values.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const plural = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const linkTo = (node) => `#${encodeURIComponent(node.name)}`;
const kindOf = (node) => (node.isNew ? "new" : node.role === "root" ? "root" : node.role ? "dependency" : "other");

function roundSize(bytes) {
  if (bytes < 10 * 1024) return `${number(bytes)} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(0)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}
