import { createContext, useContext } from "react";

/** What nodes and edges need from the canvas. Its value never changes, so it redraws none of them. */
export const CanvasContext = createContext(null);
export const useCanvas = () => useContext(CanvasContext);
