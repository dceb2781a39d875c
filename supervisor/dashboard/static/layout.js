// Places owners in rows: each below those that depend on it. A row that is too long wraps.

export const NODE = { width: 136, height: 44 };
const GAP = { x: 12, y: 10, layer: 34 };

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
  const users = new Map();
  let y = 2;
  for (const layer of layers.filter(Boolean).reverse()) {
    // Near those that use it, so that fewer edges cross.
    const pull = ({ name }) => users.get(name)?.reduce((sum, x, _, all) => sum + x / all.length, 0) ?? width;
    layer.sort((a, b) => pull(a) - pull(b));
    for (let first = 0; first < layer.length; first += perRow) {
      const row = layer.slice(first, first + perRow);
      const step = Math.min(NODE.width * 1.5, (width + GAP.x) / row.length);
      row.forEach((owner, index) => {
        const x = width / 2 + (index - (row.length - 1) / 2) * step;
        places.set(owner.name, { x, y: y + NODE.height / 2 });
        for (const name of owner.depends_on) users.set(name, [...(users.get(name) ?? []), x]);
      });
      y += NODE.height + GAP.y;
    }
    y += GAP.layer;
  }
  return { places, height: Math.max(0, y - GAP.layer) };
}
