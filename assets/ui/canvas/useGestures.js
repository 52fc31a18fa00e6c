import { useReactFlow } from "@xyflow/react";
import { useState } from "react";
import { useStable } from "../hooks.js";
import { cornersOf } from "./arranging.js";
import { followDrag } from "./drag.js";
import { linkAt } from "./links.js";

const CARD = { width: 224, height: 100 };
const GRIP = { x: CARD.width / 2, y: 26 }; // where the pointer holds a card that is dropped

/** Dragging stays in the browser. The server hears only of the finished gesture, through `edit`. */
export function useGestures({ picture, marks, edit }) {
  const flow = useReactFlow();
  const [looseWire, setLooseWire] = useState(null);

  const cornerAt = ({ clientX, clientY }, grip = GRIP) => {
    const { x, y } = flow.screenToFlowPosition({ x: clientX, y: clientY });
    return [Math.round(x - grip.x), Math.round(y - grip.y)];
  };
  const spotFor = (event, item) => {
    const isWired = picture.edges.some((edge) => edge.source === item.key || edge.target === item.key);
    const takesEdge = !isWired && !item.isTerminal;
    const canLand = !item.isNote && (takesEdge || picture.nodes.some((card) => card.steps)); // looking costs a layout
    return canLand ? spotUnder(event, item, { takesEdge }) : null;
  };
  const land = (item, spot) => {
    marks.set({ spot: null });
    edit(item.key ? { op: "move", id: item.key, spot } : { op: "add", kind: item.kind, name: item.name, spot });
  };
  const hover = useStable((pointer, item) => marks.set({ spot: pointer && spotFor(pointer, item) }));
  const drop = useStable((pointer, item) => land(item, { ...spotFor(pointer, item), position: cornerAt(pointer) }));
  const isValidConnection = ({ source, sourceHandle, target }) =>
    target !== "start" &&
    !(linkAt(sourceHandle) && ["end", source].includes(target)) &&
    (source !== target || sourceHandle !== "out") &&
    !picture.edges.some((edge) => edge.source === source && edge.port === sourceHandle && edge.target === target);
  const onConnect = ({ source, sourceHandle: port, target }) =>
    edit(linkAt(port) ? { op: "attach", ...linkAt(port), target } : { op: "connect", source, port, target });

  const flowProps = {
    isValidConnection: useStable(isValidConnection),
    onConnect: useStable(onConnect),
    onConnectEnd: useStable((event, { isValid, fromHandle }) => {
      if (isValid || !fromHandle) return;
      const { clientX, clientY } = pointerOf(event);
      const under = document.elementFromPoint(clientX, clientY);
      const target = under?.closest(".react-flow__node")?.dataset.id;
      const wire = { source: fromHandle.nodeId, sourceHandle: fromHandle.id, target };
      if (target && target !== wire.source && isValidConnection(wire)) onConnect(wire);
      if (target || !under?.closest(".react-flow__pane")) return;
      const link = linkAt(wire.sourceHandle);
      const from = link ? { link: [link.source, link.role] } : { wire: [wire.source, wire.sourceHandle] };
      const position = cornerAt({ clientX, clientY }, { x: 0, y: CARD.height / 2 });
      setLooseWire({ at: { x: clientX, y: clientY }, spot: { position, ...from } });
    }),
    onNodeDrag: useStable((event, node, nodes) => {
      marks.set({ spot: nodes.length === 1 ? spotFor(pointerOf(event), node.data) : null });
    }),
    onNodeDragStop: useStable((_event, node, nodes) => {
      const { spot, snappedTo } = marks.get();
      const positions = cornersOf(nodes.length === 1 ? [{ id: node.id, position: snappedTo ?? node.position }] : nodes);
      marks.set({ snappedTo: undefined });
      if (spot) land(node.data, { ...spot, position: positions[node.id] });
      else edit({ op: "arrange", positions });
    }),
  };

  return {
    flowProps,
    looseWire,
    dropLooseWire: () => setLooseWire(null),
    endLooseWireAt(kind) {
      land(kind, looseWire.spot);
      setLooseWire(null);
    },
    land,
    startDrag: useStable((press, item) => {
      press.stopPropagation();
      followDrag(press, item.title, {
        onMove: (pointer) => hover(pointer, item),
        onDrop: (pointer) => drop(pointer, item),
      });
    }),
  };
}

const pointerOf = (event) => event.changedTouches?.[0] ?? event;

/** The place among a frame's steps, or the edge, that is under the pointer. */
function spotUnder({ clientX, clientY }, item, { takesEdge }) {
  const own = item.key && `[data-key="${CSS.escape(item.key)}"]`;
  const under = document.elementsFromPoint(clientX, clientY).filter((element) => !own || !element.closest(own));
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
  const wire = takesEdge && under.map((element) => element.closest("[data-wire][data-link=false]")).find(Boolean);
  return wire ? { edge: wire.dataset.edge } : null;
}
