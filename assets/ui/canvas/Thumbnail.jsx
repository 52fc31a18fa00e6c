/** Small previews of flows, for the home page. */
import { useMemo } from "react";
import { layOut } from "./layout.js";

const MARGIN = 50;
const MIN_WIDTH = 900;

/** A simplified SVG drawing of a `graph`. */
export function Thumbnail({ graph }) {
  const drawing = useMemo(() => draw(graph), [graph]);
  return <div className="thumbnail">{drawing}</div>;
}

function draw({ nodes, edges }) {
  const sized = nodes.map((node) => ({ ...node, ...sizeOf(node), ports: [...node.ports, ...node.sidePorts] }));
  const positions = layOut(sized, edges);
  const boxes = new Map(sized.map((node) => [node.id, { ...node, ...positions.get(node.id) }]));
  const width = Math.max(...[...boxes.values()].map((box) => box.x + box.width));
  const height = Math.max(...[...boxes.values()].map((box) => box.y + box.height));
  const side = Math.max(MARGIN, (MIN_WIDTH - width) / 2);
  return (
    <svg viewBox={`${-side} ${-MARGIN} ${width + 2 * side} ${height + 2 * MARGIN}`} aria-hidden="true">
      {edges.map(
        (edge) => !edge.back && <path key={edge.id} d={curve(boxes.get(edge.source), boxes.get(edge.target))} />,
      )}
      {[...boxes.values()].map((box) => (
        <g key={box.id} data-kind={box.kind} transform={`translate(${box.x} ${box.y})`}>
          <rect className="box" width={box.width} height={box.height} rx={box.isTerminal ? 20 : 16} />
          {!box.isTerminal && <Line kind={box.kind} y={20} />}
          {box.steps?.slice(0, 4).map((step, index) => (
            <Line key={step.id} kind={step.kind} y={72 + index * 48} indent={14} />
          ))}
        </g>
      ))}
    </svg>
  );
}

/** A node's icon and title, as two blocks of colour. */
function Line({ kind, y, indent = 0 }) {
  return (
    <g data-kind={kind}>
      <rect className="chip" x={18 + indent} y={y} width={34} height={34} rx={10} />
      <rect className="text-line" x={64 + indent} y={y + 11} width={80 - indent} height={12} rx={6} />
    </g>
  );
}

function sizeOf({ isTerminal, steps }) {
  return isTerminal ? { width: 40, height: 40 } : { width: 170, height: 74 + Math.min(steps?.length ?? 0, 4) * 50 };
}

function curve(from, to) {
  const [x1, y1, x2, y2] = [from.x + from.width, from.y + from.height / 2, to.x, to.y + to.height / 2];
  return `M${x1} ${y1} C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
}
