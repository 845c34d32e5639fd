// Lays out items, which are sorted from the largest, in rows of rectangles that are nearly square.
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

const LABEL_HEIGHT = 18;
const SMALLEST_AREA = 120;

// Every rectangle to draw, parents first. What is too small to see is summed up in one.
function layOut(items, box) {
  const sorted = items.filter((item) => item.size > 0).sort((a, b) => b.size - a.size);
  const total = sorted.reduce((sum, item) => sum + item.size, 0);
  const least = (total * SMALLEST_AREA) / (box.width * box.height);
  let shown = sorted.filter((item) => item.size >= least);
  const small = sorted.slice(shown.length);
  if (small.length === 1) shown = sorted;
  if (small.length > 1) {
    const size = small.reduce((sum, item) => sum + item.size, 0);
    shown.push({ name: `[${number(small.length)} smaller]`, size, kind: "dependency" });
    shown.sort((a, b) => b.size - a.size);
  }
  return squarify(shown, box).flatMap((tile) => {
    const { item, x, y, width, height } = tile;
    if (!item.children?.length || width < 40 || height < 2 * LABEL_HEIGHT) return [tile];
    const itself = item.size - item.children.reduce((sum, child) => sum + child.size, 0);
    const inner = { x: x + 2, y: y + LABEL_HEIGHT, width: width - 4, height: height - LABEL_HEIGHT - 2 };
    const parts = layOut([...item.children, { size: itself, isSpace: true }], inner);
    return [tile, ...parts.filter((part) => !part.item.isSpace)];
  });
}
