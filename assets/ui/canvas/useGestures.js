/** Mouse gestures on the canvas: dragging nodes and drawing edges. */
import { useReactFlow } from "@xyflow/react";
import { useState } from "react";
import { useStableCallback } from "../hooks.js";
import { positionsOf } from "./alignment.js";
import { trackDrag } from "./drag.js";
import { parseLinkPort } from "./links.js";
import { addition } from "./paletteItems.js";

const CARD = { width: 224, height: 100 };
const GRAB_OFFSET = { x: CARD.width / 2, y: 26 }; // where the pointer holds a card that is dropped

/** React Flow's handlers for dragging and connecting. Only a finished gesture is sent, through `edit`. */
export function useGestures({ graph, overlays, edit }) {
  const flow = useReactFlow();
  const [pendingEdge, setPendingEdge] = useState(null);

  const positionAt = ({ clientX, clientY }, grabOffset = GRAB_OFFSET) => {
    const { x, y } = flow.screenToFlowPosition({ x: clientX, y: clientY });
    return [Math.round(x - grabOffset.x), Math.round(y - grabOffset.y)];
  };
  const dropTargetFor = (event, item) => {
    const isConnected = graph.edges.some((edge) => edge.source === item.key || edge.target === item.key);
    const takesEdge = !isConnected && !item.isTerminal;
    const hasDropTargets = !item.isNote && (takesEdge || graph.nodes.some((card) => card.steps)); // looking costs a layout
    return hasDropTargets ? dropTargetUnder(event, item, { takesEdge }) : null;
  };
  const placeItem = (item, spot) => {
    overlays.set({ spot: null });
    edit(item.key ? { op: "move", id: item.key, spot } : addition(item, spot));
  };
  const hover = useStableCallback((pointer, item) => overlays.set({ spot: pointer && dropTargetFor(pointer, item) }));
  const drop = useStableCallback((pointer, item) =>
    placeItem(item, { ...dropTargetFor(pointer, item), position: positionAt(pointer) }),
  );
  /** @param {{ source: string, sourceHandle?: string, target: string }} connection */
  const isValidConnection = ({ source, sourceHandle, target }) =>
    target !== "start" &&
    !(parseLinkPort(sourceHandle) && ["end", source].includes(target)) &&
    (source !== target || sourceHandle !== "out") &&
    !graph.edges.some((edge) => edge.source === source && edge.port === sourceHandle && edge.target === target);
  const onConnect = ({ source, sourceHandle: port, target }) =>
    edit(
      parseLinkPort(port) ? { op: "attach", ...parseLinkPort(port), target } : { op: "connect", source, port, target },
    );

  const flowProps = {
    isValidConnection: useStableCallback(isValidConnection),
    onConnect: useStableCallback(onConnect),
    onConnectEnd: useStableCallback((event, { isValid, fromHandle }) => {
      if (isValid || !fromHandle) return;
      const { clientX, clientY } = pointerOf(event);
      const under = document.elementFromPoint(clientX, clientY);
      const target = under?.closest(".react-flow__node")?.dataset.id;
      const connection = { source: fromHandle.nodeId, sourceHandle: fromHandle.id, target };
      if (target && target !== connection.source && isValidConnection(connection)) onConnect(connection);
      if (target || !under?.closest(".react-flow__pane")) return;
      const link = parseLinkPort(connection.sourceHandle);
      const from = link ? { link: [link.source, link.role] } : { wire: [connection.source, connection.sourceHandle] };
      const position = positionAt({ clientX, clientY }, { x: 0, y: CARD.height / 2 });
      setPendingEdge({ at: { x: clientX, y: clientY }, spot: { position, ...from } });
    }),
    onNodeDrag: useStableCallback((event, node, nodes) => {
      overlays.set({ spot: nodes.length === 1 ? dropTargetFor(pointerOf(event), node.data) : null });
    }),
    onNodeDragStop: useStableCallback((_event, node, nodes) => {
      const { spot, snappedTo } = overlays.get();
      const positions = positionsOf(
        nodes.length === 1 ? [{ id: node.id, position: snappedTo ?? node.position }] : nodes,
      );
      overlays.set({ snappedTo: undefined });
      if (spot) placeItem(node.data, { ...spot, position: positions[node.id] });
      else edit({ op: "arrange", positions });
    }),
  };

  return {
    flowProps,
    pendingEdge,
    cancelPendingEdge: () => setPendingEdge(null),
    completePendingEdge(kind) {
      placeItem(kind, pendingEdge.spot);
      setPendingEdge(null);
    },
    placeItem,
    startDrag: useStableCallback((press, item) => {
      press.stopPropagation();
      trackDrag(press, item.title, {
        onMove: (pointer) => hover(pointer, item),
        onDrop: (pointer) => drop(pointer, item),
      });
    }),
  };
}

const pointerOf = (event) => event.changedTouches?.[0] ?? event;

/** The unconverted node, the position in a frame, or the edge that is under the pointer. */
function dropTargetUnder({ clientX, clientY }, item, { takesEdge }) {
  const own = item.key && `[data-key="${CSS.escape(item.key)}"]`;
  const under = document.elementsFromPoint(clientX, clientY).filter((element) => !own || !element.closest(own));
  const unconverted = !item.key && under.find((element) => element.matches("[data-card][data-kind=unconverted]"));
  if (unconverted) return { replaces: unconverted.dataset.key };
  const frame = under.find((element) => element.matches(".frame"));
  // A kind from the palette that cannot be a step is let through, so that the server says why not.
  if (frame && (item.nestable || !item.key)) {
    const isBelow = (step) => {
      const { top, height } = step.getBoundingClientRect();
      return clientY < top + height / 2;
    };
    const next = [...frame.querySelectorAll(":scope > .steps > [data-step]")].find(isBelow);
    return { holder: frame.dataset.key, before: next?.dataset.step };
  }
  const edge = takesEdge && under.map((element) => element.closest("[data-edge-id][data-link=false]")).find(Boolean);
  return edge ? { edge: edge.dataset.edgeKey } : null;
}
