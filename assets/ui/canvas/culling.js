/** Viewport culling for large flows. */
import { useStore } from "@xyflow/react";

export const LARGE_GRAPH_NODES = 100; // nodes
const MARGIN = 200; // pixels on the screen

/**
 * Whether an element of a large flow is out of view, and should be hidden.
 *
 * Painting it would slow every change down. Unmounting it would make zooming out stall.
 */
export const useIsCulled = (boxOf) =>
  useStore(({ nodeLookup, transform: [x, y, zoom], width, height }) => {
    const isBeforeFit = x === 0 && y === 0 && zoom === 1; // what was hidden now would be drawn again at once
    const box = nodeLookup.size > LARGE_GRAPH_NODES && !isBeforeFit && boxOf(nodeLookup);
    if (!box) return false;
    const isOut = (from, to, shift, size) => to * zoom + shift < -MARGIN || from * zoom + shift > size + MARGIN;
    return isOut(box.left, box.right, x, width) || isOut(box.top, box.bottom, y, height);
  });
