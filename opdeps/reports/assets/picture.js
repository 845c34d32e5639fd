const PICTURE_WIDTH = 680;
const BOX_WIDTH = 200;
const BOX_HEIGHT = 20;
const ROW = 24;
const MOST_NEIGHBOURS = 12;

function shortened(text, room) {
  return text.length <= room ? text : `${text.slice(0, room / 2 - 1)}…${text.slice(-room / 2)}`;
}

function box(node, x, y, width, isChosen) {
  const classes = `${kindOf(node)}${isChosen ? " chosen" : ""}`;
  return svg(
    node.calls ? "a" : "g",
    node.calls ? { href: linkTo(node) } : {},
    svg("title", {}, node.name),
    svg("rect", { x, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: 4, class: classes }),
    svg("text", { x: x + width / 2, y }, shortened(node.name, 2 * Math.floor(width / 14))),
  );
}

function picture(height, label, parts) {
  const head = { id: "head", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const marker = svg("marker", head, svg("path", { d: "M0 0L6 3L0 6z" }));
  return svg("svg", { viewBox: `0 0 ${PICTURE_WIDTH} ${height}`, "aria-label": label }, marker, parts);
}

const arrow = (d) => svg("path", { d, "marker-end": "url(#head)" });

// From a root downwards, with the line of each call beside its arrow.
function chainPicture(nodes, siteOf) {
  const parts = nodes.flatMap((node, index) => {
    const y = 12 + index * 42;
    const shape = box(node, 2, y, 300, index === nodes.length - 1);
    if (!index) return [shape];
    const site = shortened(siteOf(nodes[index - 1], node), 76);
    return [shape, arrow(`M150 ${y - 32}V${y - 11}`), svg("text", { x: 160, y: y - 21, class: "site" }, site)];
  });
  return picture(nodes.length * 42 - 18, "The chain from a root", parts);
}

// Callers on the left, and callees on the right.
function neighbourPicture(node, callers, callees) {
  const [left, right] = [callers, callees].map((side) => {
    const rest = { name: `and ${number(side.length - MOST_NEIGHBOURS + 1)} more, listed below` };
    return side.length > MOST_NEIGHBOURS ? [...side.slice(0, MOST_NEIGHBOURS - 1), rest] : side;
  });
  const height = Math.max(left.length, right.length, 1) * ROW;
  const middle = (PICTURE_WIDTH - BOX_WIDTH) / 2;
  const far = PICTURE_WIDTH - BOX_WIDTH - 1;
  const rowOf = (side, index) => height / 2 + (index - (side.length - 1) / 2) * ROW;
  const curve = (x1, y1, x2, y2) => arrow(`M${x1} ${y1}C${x1 + 20} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`);
  return picture(height, "Callers and callees", [
    ...left.flatMap((other, index) => [
      curve(1 + BOX_WIDTH, rowOf(left, index), middle, height / 2),
      box(other, 1, rowOf(left, index), BOX_WIDTH),
    ]),
    ...right.flatMap((other, index) => [
      curve(middle + BOX_WIDTH, height / 2, far, rowOf(right, index)),
      box(other, far, rowOf(right, index), BOX_WIDTH),
    ]),
    box(node, middle, height / 2, BOX_WIDTH, true),
  ]);
}
