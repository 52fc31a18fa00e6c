import { layOut } from "./layout.js";

const GRID = 10;
const PULL = 7; // pixels on the screen
const AXES = { x: "width", y: "height" };

const sizeOf = (node, axis) => node.measured?.[AXES[axis]] ?? 0;
export const cornersOf = (nodes) =>
  Object.fromEntries(nodes.map(({ id, position: { x, y } }) => [id, [Math.round(x), Math.round(y)]]));

/** Where a dragged node comes to rest: in line with another's edge or middle if one is near, or else on the grid. */
export function snapped(node, wanted, nodes, zoom) {
  const [position, guides] = [{}, {}];
  for (const axis of Object.keys(AXES)) {
    let nearest = PULL / zoom;
    position[axis] = Math.round(wanted[axis] / GRID) * GRID;
    for (const other of nodes) {
      for (const share of other.id === node.id ? [] : [0, 0.5, 1]) {
        const line = other.position[axis] + share * sizeOf(other, axis);
        const corner = line - share * sizeOf(node, axis);
        if (Math.abs(corner - wanted[axis]) >= nearest) continue;
        nearest = Math.abs(corner - wanted[axis]);
        [position[axis], guides[axis]] = [Math.round(corner), line];
      }
    }
  }
  return { position, guides };
}

const moved = (node, axis, to) => ({ id: node.id, position: { ...node.position, [axis]: to } });

/** `share` is 0 for the left or top edges, 0.5 for the middles, and 1 for the right or bottom edges. */
export function aligned(nodes, axis, share) {
  const from = Math.min(...nodes.map((node) => node.position[axis]));
  const to = Math.max(...nodes.map((node) => node.position[axis] + sizeOf(node, axis)));
  return cornersOf(nodes.map((node) => moved(node, axis, from + share * (to - from - sizeOf(node, axis)))));
}

export function spread(nodes, axis) {
  const row = nodes.toSorted((one, other) => one.position[axis] - other.position[axis]);
  const filled = row.slice(0, -1).reduce((sum, node) => sum + sizeOf(node, axis), 0);
  const gap = (row.at(-1).position[axis] - row[0].position[axis] - filled) / (row.length - 1);
  let next = row[0].position[axis];
  return cornersOf(
    row.map((node) => {
      const placed = moved(node, axis, next);
      next += sizeOf(node, axis) + gap;
      return placed;
    }),
  );
}

export const forLayout = ({ id, measured, data }) => ({ id, ...measured, ports: [...data.ports, ...data.sidePorts] });

/** The graph is laid out anew. Notes keep their distance to the node that is nearest to them, or go above it all. */
export function tidied(nodes, edges) {
  const cards = nodes.filter((node) => node.type !== "note");
  const corners = layOut(cards.map(forLayout), edges);
  const follow = ({ position: { x, y }, measured: { width, height } }) => {
    const distance = ({ position }) => Math.hypot(position.x - x, position.y - y);
    const { id, position } = cards.reduce((best, card) => (distance(card) < distance(best) ? card : best));
    const to = { x: x + corners.get(id).x - position.x, y: y + corners.get(id).y - position.y };
    const isHidden = ({ id, measured }) => {
      const at = corners.get(id);
      return (
        at.x < to.x + width && to.x < at.x + measured.width && at.y < to.y + height && to.y < at.y + measured.height
      );
    };
    return cards.some(isHidden) ? { x: to.x, y: -height - 4 * GRID } : to;
  };
  return cornersOf(nodes.map((node) => ({ id: node.id, position: corners.get(node.id) ?? follow(node) })));
}
