/** The canvas: a flow's graph drawn with React Flow, and its controls. */
import "@xyflow/react/dist/base.css";
import { Background, ControlButton, Controls, ReactFlow, ReactFlowProvider, useStore } from "@xyflow/react";
import { Blocks, Search, StickyNote, WandSparkles } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { openPalette, useCommands } from "../commands/registry.js";
import { MarkList } from "../debugging/MarkList.jsx";
import { edit } from "../editor/actions.js";
import { useStableCallback } from "../hooks.js";
import { Outlines } from "../presence/Outlines.jsx";
import { useRunSelector } from "../run/store.js";
import { canvasCommands } from "./commands.js";
import { CanvasContext } from "./context.js";
import { LARGE_GRAPH_NODES } from "./culling.js";
import { edgeTypes } from "./Edge.jsx";
import { nodeTypes } from "./nodes.jsx";
import { AlignmentGuides, AutoMiniMap } from "./Overlays.jsx";
import { createOverlayStore } from "./overlayStore.js";
import { KindPicker, Palette } from "./Palette.jsx";
import { createSkipCheck } from "./reachability.js";
import { SelectionBar } from "./SelectionBar.jsx";
import { select, selection, singleKey, useSelectionInUrl } from "./selection.js";
import { useCanvasActions } from "./useCanvasActions.js";
import { useClipboard } from "./useClipboard.js";
import { useGestures } from "./useGestures.js";
import { useGraphElements } from "./useGraphElements.js";
import { useViewport } from "./useViewport.js";

const LOW_DETAIL_ZOOM = 0.3; // where no word can be read
const MULTI_SELECT_KEYS = ["Shift", "Meta", "Control"];

/** Draws a `graph`. It is editable if it is given the `kinds` that can be added. */
export function Canvas(props) {
  return (
    <ReactFlowProvider>
      <CanvasBody {...props} />
    </ReactFlowProvider>
  );
}

/** The canvas itself, which needs React Flow's provider above it. */
function CanvasBody({ graph, kinds, defaultModel, onSelect, portCounts, onLaidOut, onOpen, onReview, onResume }) {
  const isEditable = Boolean(kinds);
  const { within } = graph;
  const container = useRef(null);
  const [overlays] = useState(createOverlayStore);
  const { isPlaced, ...elements } = useGraphElements(graph, { onLaidOut, overlays, edit });
  const viewport = useViewport({ container, graph, isPlaced });
  const isLarge = graph.nodes.length > LARGE_GRAPH_NODES;
  const isLowDetail =
    useStore(({ transform }) => isLarge && transform[2] < LOW_DETAIL_ZOOM) || (isLarge && !viewport.isFitted);
  const hasRun = useRunSelector((run) => Boolean(run.status));

  const { flowProps, startDrag, ...gestures } = useGestures({ graph, overlays, edit });
  const open = useStableCallback(onOpen);
  const review = useStableCallback(onReview);
  const resume = useStableCallback(() => onResume());
  const isSkipped = useStableCallback(useMemo(() => createSkipCheck(graph.edges, within), [graph.edges, within]));
  const context = useMemo(
    () => ({ overlays, within, isEditable, isLarge, defaultModel, edit, open, review, resume, startDrag, isSkipped }),
    [overlays, within, isEditable, isLarge, defaultModel, open, review, resume, startDrag, isSkipped],
  );

  useEffect(() => overlays.set({ portCounts }), [overlays, portCounts]);
  useSelectionInUrl(graph);
  // React Flow knows only the nodes on the canvas, and has selected the one that holds what was clicked.
  const onNodeClick = useStableCallback(({ target, shiftKey, metaKey, ctrlKey }, node) => {
    if (shiftKey || metaKey || ctrlKey || target.closest("button")) return;
    select([target.closest("[data-key]")?.dataset.key ?? node.id]);
    if (node.type === "card") onSelect?.();
  });
  const selectNothing = useStableCallback(() => select([]));

  const actions = useCanvasActions({ graph, edit, container, viewport });
  useCommands(() => canvasCommands({ graph, kinds, selected: singleKey(selection.get()), actions }));
  useClipboard({ isEditable, ...actions });
  useRevealNewNode(elements.nodes, container, viewport);

  return (
    <CanvasContext value={context}>
      {isEditable && (
        <Palette kinds={kinds} onPick={(kind) => gestures.placeItem(kind, { position: actions.freePosition() })} />
      )}
      <section
        ref={container}
        className="canvas"
        aria-label="Canvas"
        data-ready={viewport.isFitted}
        data-has-run={hasRun}
        data-large={isLarge}
        data-low-detail={isLowDetail}
        onPointerMove={actions.trackPointer}
        onPointerLeave={actions.trackPointer}
      >
        <ReactFlow
          {...elements}
          {...(isEditable ? flowProps : { nodesDraggable: false, nodesConnectable: false })}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          onNodeClick={onNodeClick}
          onSelectionStart={selectNothing}
          onPaneClick={selectNothing}
          multiSelectionKeyCode={MULTI_SELECT_KEYS}
          deleteKeyCode={null}
          connectOnClick={false}
          connectionRadius={28}
          minZoom={0.05}
          zoomOnDoubleClick={false}
        >
          {isEditable && <SelectionBar nodes={elements.nodes} edit={edit} />}
          {isEditable && <MarkList />}
          {isEditable && <Outlines graph={graph} viewport={viewport} />}
          <Background gap={20} size={1.5} />
          <Controls showInteractive={false} orientation="horizontal" fitViewOptions={viewport.fitOptions}>
            {isEditable && controlButton("Add a node", Blocks, () => openPalette("add"))}
            {isEditable && controlButton("Tidy the layout", WandSparkles, actions.tidy)}
            {isEditable && controlButton("Add a note", StickyNote, actions.addNote)}
            {controlButton("Find a node", Search, () => openPalette("node"))}
          </Controls>
          <AlignmentGuides overlays={overlays} />
          {viewport.isFitted && <AutoMiniMap />}
        </ReactFlow>
        {isEditable && graph.nodes.length === 2 && (
          <p className="canvas-hint">
            <strong className="beside-palette">Drag a node here from the left.</strong>
            <strong className="without-palette">Add a node with the buttons below.</strong>
            Then draw an edge to it from the dot on Start. Press ? for the keyboard.
          </p>
        )}
        {gestures.pendingEdge && (
          <KindPicker
            kinds={kinds}
            at={gestures.pendingEdge.at}
            onPick={gestures.completePendingEdge}
            onClose={gestures.cancelPendingEdge}
          />
        )}
      </section>
    </CanvasContext>
  );
}

const controlButton = (label, Icon, onClick) => (
  <ControlButton className="line-icon" aria-label={label} title={label} onClick={onClick}>
    <Icon aria-hidden="true" />
  </ControlButton>
);

/** Scrolls to a node that this tab has added, and focuses a new note. */
function useRevealNewNode(nodes, container, { reveal, isFitted }) {
  const known = useRef(new Set());
  useEffect(() => {
    const fresh = nodes.filter((node) => node.measured && !known.current.has(node.id));
    for (const { id } of fresh) known.current.add(id);
    if (!isFitted || fresh.length !== 1 || fresh[0].id !== singleKey(selection.get())) return;
    const [{ id, type, data }] = fresh;
    reveal(id);
    if (type === "note" && !data.text)
      requestAnimationFrame(() => container.current?.querySelector(`[data-key="${CSS.escape(id)}"] textarea`)?.focus());
  }, [nodes, container, reveal, isFitted]);
}
