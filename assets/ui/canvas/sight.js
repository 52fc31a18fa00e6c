import { useStore } from "@xyflow/react";

export const LARGE = 100; // nodes
const MARGIN = 200; // pixels on the screen

/**
 * Whether a part of a large flow is out of view. It is then hidden, since the browser works on all that is painted at
 * each change; and not removed, since drawing hundreds anew would make zooming out stall.
 */
export const useIsAway = (boxOf) =>
  useStore(({ nodeLookup, transform: [x, y, zoom], width, height }) => {
    const box = nodeLookup.size > LARGE && boxOf(nodeLookup);
    if (!box) return false;
    const isOut = (from, to, shift, size) => to * zoom + shift < -MARGIN || from * zoom + shift > size + MARGIN;
    return isOut(box.left, box.right, x, width) || isOut(box.top, box.bottom, y, height);
  });
