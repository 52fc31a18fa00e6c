import { useReactFlow, useStore } from "@xyflow/react";
import { useEffect, useRef, useState } from "react";
import { useStable } from "../hooks.js";
import { onlyKey, selection } from "./selection.js";

const fitOptions = { maxZoom: 1, padding: "36px" };
const LEGIBLE_ZOOM = 0.5;
const glide = () => (matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 250);

/** Shows the whole flow at first, keeps it centred as panels come and go, and brings a node into view on request. */
export function useViewport({ surface, picture, isPlaced }) {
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

  const reveal = useStable((key, { isClose } = {}) => {
    const card = key && surface.current.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!card || !isFitted) return;
    const [box, view] = [card.getBoundingClientRect(), surface.current.getBoundingClientRect()];
    const isInView = box.left > view.left && box.right < view.right && box.top > view.top && box.bottom < view.bottom;
    const zoom = isClose && flow.getZoom() < LEGIBLE_ZOOM ? 1 : flow.getZoom();
    if (isInView && zoom === flow.getZoom()) return;
    const { x, y } = flow.screenToFlowPosition({ x: box.left + box.width / 2, y: box.top + box.height / 2 });
    flow.setCenter(x, y, { zoom, duration: glide() });
  });
  const reveals = selection.use((state) => state.reveals);
  useEffect(() => {
    if (reveals) reveal(onlyKey(selection.get()));
  }, [reveals, reveal]);

  const fit = useStable(() => flow.fitView({ ...fitOptions, duration: glide() }));
  const wantsFit = useRef(false);
  useEffect(() => {
    if (picture && wantsFit.current) requestAnimationFrame(fit);
    wantsFit.current = false;
  }, [picture, fit]);
  const fitNextPicture = () => {
    wantsFit.current = true;
    fit();
  };

  return { isFitted, fitOptions, reveal, fit, fitNextPicture };
}
