import { applyNodeChanges, useNodesInitialized, useReactFlow } from "@xyflow/react";
import { useCallback, useEffect, useMemo, useRef, useState } from "react";
import { useStable } from "../hooks.js";
import { cornersOf, forLayout, snapped } from "./arranging.js";
import { layOut } from "./layout.js";

const GAP = 60;
const NUDGE_PAUSE_MS = 300;

/** React Flow's nodes and edges for the server's picture. What has not changed keeps its identity. */
export function usePicture(picture, { onLaidOut, marks, edit }) {
  const flow = useReactFlow();
  const [nodes, setNodes] = useState([]);
  const [selectedEdges, setSelectedEdges] = useState(() => new Set());
  const isMeasured = useNodesInitialized() && nodes.every((node) => node.measured);
  const reportLayout = useStable(onLaidOut);

  useEffect(() => setNodes((old) => merged(old, picture)), [picture]);

  const needsLayout = isMeasured && nodes.some((node) => node.isUnplaced);
  useEffect(() => {
    if (!needsLayout) return;
    const corners = placeBelowTheRest(nodes, picture.edges);
    const place = (node) => ({ ...node, position: corners.get(node.id), isUnplaced: false, className: undefined });
    setNodes((old) => old.map((node) => (corners.has(node.id) ? place(node) : node)));
    reportLayout(Object.fromEntries([...corners].map(([id, { x, y }]) => [id, [x, y]])));
  }, [needsLayout, nodes, picture, reportLayout]);

  const edges = useMemo(
    () =>
      picture.edges.map(({ id, source, port, target, link, change }) => ({
        data: { link, change },
        id,
        source,
        target,
        type: "wire",
        sourceHandle: port,
        selected: selectedEdges.has(id),
        ariaLabel: `Edge from ${source}, ${port}, to ${target}`,
      })),
    [picture.edges, selectedEdges],
  );
  const nudging = useRef(0);
  const onNodesChange = useStable((changes) => {
    const moves = changes.filter((change) => change.type === "position" && change.position);
    const isDrag = moves.some((move) => move.dragging || flow.getNode(move.id).dragging);
    if (isDrag && moves.length === 1) {
      const { position, guides } = snapped(flow.getNode(moves[0].id), moves[0].position, nodes, flow.getZoom());
      moves[0].position = position;
      marks.set({ guides: moves[0].dragging ? guides : null, snappedTo: moves[0].dragging ? undefined : position });
    } else if (moves.length && !isDrag) {
      clearTimeout(nudging.current); // by the arrow keys
      nudging.current = setTimeout(() => edit({ op: "arrange", positions: cornersOf(moves) }), NUDGE_PAUSE_MS);
    }
    setNodes((old) => applyNodeChanges(changes, old));
  });
  const onEdgesChange = useCallback((changes) => {
    setSelectedEdges((old) => {
      const next = new Set(old);
      for (const { id, selected } of changes) next[selected ? "add" : "delete"](id);
      return next;
    });
  }, []);
  return { nodes, edges, onNodesChange, onEdgesChange, setNodes, isPlaced: isMeasured && !needsLayout };
}

function merged(old, picture) {
  const known = new Map(old.map((node) => [node.id, node]));
  const leaving = Map.groupBy(picture.edges, (edge) => edge.source);
  const notes = picture.notes.map((note) => ({ ...note, isNote: true }));
  const parts = [...notes, ...picture.nodes];
  // What an edit has added takes over the selection, so that what was pasted can be dragged at once.
  const hasNew = old.length > 0 && parts.some(({ id }) => !known.has(id));
  return parts.map((card) => {
    const selected = hasNew ? !known.has(card.id) : known.get(card.id)?.selected;
    const before = known.get(card.id);
    const fresh = { ...card, position: null, wired: (leaving.get(card.id) ?? []).map((edge) => edge.port) };
    const data = JSON.stringify(fresh) === JSON.stringify(before?.data) ? before.data : fresh;
    const isHeld = before && (before.dragging || !card.position);
    const [x, y] = isHeld ? [before.position.x, before.position.y] : (card.position ?? [0, 0]);
    if (before?.data === data && before.position.x === x && before.position.y === y && !before.selected === !selected)
      return before;
    const isUnplaced = !card.position && (before?.isUnplaced ?? true);
    const type = card.isNote ? "note" : card.isTerminal ? "terminal" : "card";
    const className = isUnplaced ? "unplaced" : undefined;
    return {
      ...before,
      id: card.id,
      type,
      data,
      position: { x, y },
      isUnplaced,
      className,
      selected,
      ariaLabel: card.title ?? "Note",
    };
  });
}

function placeBelowTheRest(nodes, edges) {
  const bottoms = nodes
    .filter((node) => !node.isUnplaced && node.type !== "note")
    .map((node) => node.position.y + node.measured.height + GAP);
  const top = Math.round(bottoms.length ? Math.max(...bottoms) : 0);
  const sized = nodes.filter((node) => node.isUnplaced).map(forLayout);
  return new Map([...layOut(sized, edges)].map(([id, { x, y }]) => [id, { x, y: y + top }]));
}
