import { MiniMap, useStore, useViewport } from "@xyflow/react";
import { useMark } from "./marks.js";

/** The lines that a dragged node has snapped to. */
export function Guides({ marks }) {
  const x = useMark(marks, ({ guides }) => guides?.x);
  const y = useMark(marks, ({ guides }) => guides?.y);
  return x === undefined && y === undefined ? null : <Lines x={x} y={y} />;
}

function Lines({ x, y }) {
  const view = useViewport();
  return (
    <>
      {x !== undefined && <div className="guide upright" style={{ translate: `${view.x + x * view.zoom}px 0` }} />}
      {y !== undefined && <div className="guide" style={{ translate: `0 ${view.y + y * view.zoom}px` }} />}
    </>
  );
}

/** A map of the flow, for as long as a node is wholly out of sight. */
export function Overview() {
  const isNeeded = useStore(({ nodes, transform: [left, top, zoom], width, height }) =>
    nodes.some(({ position: { x, y }, measured, isUnplaced }) => {
      if (!measured || isUnplaced) return false;
      const [across, down] = [x * zoom + left, y * zoom + top];
      return across > width || down > height || across + measured.width * zoom < 0 || down + measured.height * zoom < 0;
    }),
  );
  return isNeeded && <MiniMap pannable zoomable ariaLabel="Minimap" nodeBorderRadius={16} style={SIZE} />;
}

const SIZE = { width: 160, height: 100 };
