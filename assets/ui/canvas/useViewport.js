import { useReactFlow, useStore } from "@xyflow/react";
import { useEffect, useRef, useState } from "react";
import { useStable } from "../hooks.js";

const fitOptions = { maxZoom: 1, padding: "36px" };
const glide = () => (matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 250);

/** Shows the whole flow at first, keeps it centred as panels come and go, and brings a node into view on request. */
export function useViewport({ surface, isPlaced, selected, reveals }) {
  const flow = useReactFlow();
  const [isFitted, setIsFitted] = useState(false);
  useEffect(() => {
    if (isPlaced && !isFitted) flow.fitView(fitOptions).then(() => setIsFitted(true));
  }, [flow, isPlaced, isFitted]);

  const height = useStore((state) => state.height);
  const lastHeight = useRef(height);
  useEffect(() => {
    const grown = height - lastHeight.current;
    lastHeight.current = height;
    if (!isFitted || !grown) return;
    const viewport = flow.getViewport();
    flow.setViewport({ ...viewport, y: viewport.y + grown / 2 });
  }, [flow, height, isFitted]);

  const reveal = useStable(() => {
    const card = selected && surface.current.querySelector(`[data-card="${CSS.escape(selected)}"]`);
    if (!card || !isFitted) return;
    const [box, view] = [card.getBoundingClientRect(), surface.current.getBoundingClientRect()];
    if (box.left > view.left && box.right < view.right && box.top > view.top && box.bottom < view.bottom) return;
    const { x, y } = flow.screenToFlowPosition({ x: box.left + box.width / 2, y: box.top + box.height / 2 });
    flow.setCenter(x, y, { zoom: flow.getZoom(), duration: glide() });
  });
  useEffect(() => {
    if (reveals) reveal();
  }, [reveals, reveal]);

  return { isFitted, fitOptions };
}
