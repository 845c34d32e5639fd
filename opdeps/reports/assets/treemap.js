// Places tiles in a rectangle, to scale, and so that their labels can be read.

// Lays out items, the largest first, in rows of rectangles that are nearly square.
function squarify(items, box) {
  const placed = [];
  let { x, y, width, height } = box;
  let left = items.reduce((sum, item) => sum + item.size, 0);
  for (let first = 0; first < items.length; ) {
    const side = Math.min(width, height);
    const depthOf = (sum) => ((sum / left) * width * height) / side;
    const worst = (end, sum) => {
      const ratios = [items[first], items[end - 1]].map((it) => (side * it.size) / sum / depthOf(sum));
      return Math.max(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
    };
    let end = first + 1;
    let sum = items[first].size;
    while (end < items.length && worst(end + 1, sum + items[end].size) <= worst(end, sum)) {
      sum += items[end++].size;
    }
    const depth = depthOf(sum);
    const isColumn = width >= height;
    let along = 0;
    for (const item of items.slice(first, end)) {
      const length = (side * item.size) / sum;
      placed.push(
        isColumn
          ? { item, x, y: y + along, width: depth, height: length }
          : { item, x: x + along, y, width: length, height: depth },
      );
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    left -= sum;
    first = end;
  }
  return placed;
}

const READABLE_AREA = 5200; // In square pixels: about what a name and a figure take.
const WIDTH_TO_HEIGHT = 2;
const MOST_RANGES = 8;
const FEW_CHILDREN = 5; // So few are never put together, however small they are.
const LAYOUTS_TRIED = 12;

// Text is wider than it is high, so the rectangles are too.
function wideRectangles(items, box) {
  const placed = squarify(items, { ...box, x: 0, width: box.width / WIDTH_TO_HEIGHT });
  return placed.map((each) => ({ ...each, x: box.x + each.x * WIDTH_TO_HEIGHT, width: each.width * WIDTH_TO_HEIGHT }));
}

// The children of `parent` from `start` on, in ranges of about equal size.
// One range would be nearly the whole of a long tail, and zooming into it would gain little.
function ranges(parent, start, area) {
  const { children } = parent;
  const total = sumOf(children.slice(start), (child) => child.size);
  const share = total / parent.size;
  const fitting = Math.floor((share * area) / (3 * READABLE_AREA));
  const count = Math.max(start ? 1 : 2, Math.min(Math.round(share * MOST_RANGES), fitting));
  const found = [];
  for (let end = start, sum = 0; end < children.length; ) {
    sum += children[end++].size;
    if (sum * count < total * (found.length + 1)) continue;
    found.push(end - start > 1 ? rangeTile(parent, start, end) : children[start]);
    start = end;
  }
  return found;
}

// A rectangle for each child of `parent`, but that the smallest are put together in ranges.
// Of several layouts, it takes the first with the fewest rectangles that fail `isReadable`.
function layOut(parent, box, isReadable) {
  const { children } = parent;
  if (children.length <= FEW_CHILDREN) return wideRectangles(children, box);
  const area = box.width * box.height;
  const large = children.filter((child) => (child.size / parent.size) * area >= READABLE_AREA).length;
  let best = { placed: [], unreadable: Infinity };
  for (let alone = large; alone >= Math.max(large - LAYOUTS_TRIED, Math.ceil(large / 2)) && best.unreadable; alone--) {
    const placed = wideRectangles([...children.slice(0, alone), ...ranges(parent, alone, area)], box);
    const unreadable = placed.filter((each) => !isReadable(each)).length;
    if (unreadable < best.unreadable) best = { placed, unreadable };
  }
  return best.placed;
}
