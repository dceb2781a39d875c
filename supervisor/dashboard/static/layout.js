// Places owners in rows: each below those that depend on it. A row that is too long wraps.
// Finds an arrow's way between the boxes.

export const NODE = { width: 136, height: 44 };
const GAP = { x: 14, y: 20, layer: 24 };

function depths(owners) {
  const byName = new Map(owners.map((owner) => [owner.name, owner]));
  const found = new Map();
  const depth = (name) => {
    if (!found.has(name)) {
      found.set(name, 0); // ends a cycle
      const below = byName.get(name).depends_on.filter((other) => byName.has(other)).map(depth);
      found.set(name, Math.max(-1, ...below) + 1);
    }
    return found.get(name);
  };
  owners.forEach(({ name }) => depth(name));
  return found;
}

export function layOut(owners, width) {
  const layers = [];
  const depth = depths(owners);
  for (const owner of owners) (layers[depth.get(owner.name)] ??= []).push(owner);
  const perRow = Math.max(1, Math.floor((width + GAP.x) / (NODE.width + GAP.x)));
  const places = new Map();
  const rows = [];
  const users = new Map();
  let y = 2;
  for (const layer of layers.filter(Boolean).reverse()) {
    // Near those that use it, so that fewer edges cross.
    const pull = ({ name }) => users.get(name)?.reduce((sum, x, _, all) => sum + x / all.length, 0) ?? width;
    layer.sort((a, b) => pull(a) - pull(b));
    for (let first = 0; first < layer.length; first += perRow) {
      const row = layer.slice(first, first + perRow);
      const step = Math.min(NODE.width * 1.5, (width + GAP.x) / row.length);
      rows.push({ top: y, xs: [] });
      row.forEach((owner, index) => {
        const x = width / 2 + (index - (row.length - 1) / 2) * step;
        places.set(owner.name, { x, y: y + NODE.height / 2, row: rows.length - 1 });
        rows.at(-1).xs.push(x);
        for (const name of owner.depends_on) users.set(name, [...(users.get(name) ?? []), x]);
      });
      y += NODE.height + GAP.y;
    }
    y += GAP.layer;
  }
  return { places, rows, height: Math.max(0, y - GAP.layer) };
}

/** Of the places at which a line can pass through a row of boxes, the nearest to `x`. */
function opening({ xs }, x) {
  const reach = (NODE.width + GAP.x) / 2;
  if (xs.every((middle) => Math.abs(middle - x) >= reach)) return x;
  const sides = xs.flatMap((middle) => [middle - reach, middle + reach]);
  const inSight = sides.filter((side) => side > 0 && side < xs[0] + xs.at(-1));
  return (inSight.length ? inSight : sides).reduce((best, side) => (Math.abs(side - x) < Math.abs(best - x) ? side : best));
}

/** An SVG path from one box to another. It bends only between rows, and crosses a row only between boxes. */
export function route(rows, from, to, shift) {
  const [x1, x2, half] = [from.x + shift, to.x + shift, NODE.height / 2];
  if (from.row === to.row) {
    const [y, dip] = [from.y + half, from.y + half + GAP.y];
    return `M${x1} ${y}C${x1} ${dip} ${x2} ${dip} ${x2} ${y}`;
  }
  const way = Math.sign(to.row - from.row);
  let [x, y] = [x1, from.y + way * half];
  let path = `M${x} ${y}`;
  const bendTo = (nextX, nextY) => {
    path += `C${x} ${(y + nextY) / 2} ${nextX} ${(y + nextY) / 2} ${nextX} ${nextY}`;
    [x, y] = [nextX, nextY];
  };
  for (let row = from.row + way; row !== to.row; row += way) {
    const middle = rows[row].top + half;
    bendTo(opening(rows[row], x1 + ((x2 - x1) * (row - from.row)) / (to.row - from.row)), middle - way * half);
    path += `V${(y = middle + way * half)}`;
  }
  bendTo(x2, to.y - way * half);
  return path;
}
