import { applyNodeChanges, useNodesInitialized, useReactFlow } from "@xyflow/react";
import { useCallback, useEffect, useMemo, useState } from "react";
import { useStable } from "../hooks.js";
import { layOut } from "./layout.js";

const GAP = 60;

/** React Flow's nodes and edges for the server's picture. What has not changed keeps its identity. */
export function usePicture(picture, onLaidOut) {
  const flow = useReactFlow();
  const [nodes, setNodes] = useState([]);
  const [selectedEdges, setSelectedEdges] = useState(() => new Set());
  const isMeasured = useNodesInitialized();
  const reportLayout = useStable(onLaidOut);

  useEffect(() => setNodes((old) => merged(old, picture)), [picture]);

  const needsLayout = isMeasured && nodes.some((node) => node.isUnplaced);
  useEffect(() => {
    if (!needsLayout) return;
    const corners = placeBelowTheRest(flow.getNodes(), picture.edges);
    const place = (node) => ({ ...node, position: corners.get(node.id), isUnplaced: false, className: undefined });
    setNodes((old) => old.map((node) => (corners.has(node.id) ? place(node) : node)));
    reportLayout(Object.fromEntries([...corners].map(([id, { x, y }]) => [id, [x, y]])));
  }, [needsLayout, flow, picture, reportLayout]);

  const edges = useMemo(
    () =>
      picture.edges.map(({ id, source, port, target, link }) => ({
        data: link,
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
  const onNodesChange = useCallback((changes) => setNodes((old) => applyNodeChanges(changes, old)), []);
  const onEdgesChange = useCallback((changes) => {
    setSelectedEdges((old) => {
      const next = new Set(old);
      for (const { id, selected } of changes) next[selected ? "add" : "delete"](id);
      return next;
    });
  }, []);
  return { nodes, edges, onNodesChange, onEdgesChange, isPlaced: isMeasured && !needsLayout };
}

function merged(old, picture) {
  const known = new Map(old.map((node) => [node.id, node]));
  const leaving = Map.groupBy(picture.edges, (edge) => edge.source);
  return picture.nodes.map((card) => {
    const before = known.get(card.id);
    const fresh = { ...card, position: null, wired: (leaving.get(card.id) ?? []).map((edge) => edge.port) };
    const data = JSON.stringify(fresh) === JSON.stringify(before?.data) ? before.data : fresh;
    const isHeld = before && (before.dragging || !card.position);
    const [x, y] = isHeld ? [before.position.x, before.position.y] : (card.position ?? [0, 0]);
    if (before?.data === data && before.position.x === x && before.position.y === y) return before;
    const isUnplaced = !card.position && (before?.isUnplaced ?? true);
    const type = card.isTerminal ? "terminal" : "card";
    const className = isUnplaced ? "unplaced" : undefined;
    return { ...before, id: card.id, type, data, position: { x, y }, isUnplaced, className };
  });
}

function placeBelowTheRest(nodes, edges) {
  const bottoms = nodes.filter((node) => !node.isUnplaced).map((node) => node.position.y + node.measured.height + GAP);
  const top = Math.round(bottoms.length ? Math.max(...bottoms) : 0);
  const sized = nodes
    .filter((node) => node.isUnplaced)
    .map(({ id, measured, data }) => ({ id, ...measured, ports: [...data.ports, ...data.sidePorts] }));
  return new Map([...layOut(sized, edges)].map(([id, { x, y }]) => [id, { x, y: y + top }]));
}
