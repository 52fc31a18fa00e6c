import "@xyflow/react/dist/base.css";
import { Background, ControlButton, Controls, ReactFlow, ReactFlowProvider, useStore } from "@xyflow/react";
import { Blocks, Search, StickyNote, WandSparkles } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { openPalette, useCommands } from "../commands/registry.js";
import { edit } from "../editor/actions.js";
import { useStable } from "../hooks.js";
import { useRunPart } from "../run/store.js";
import { Guides, Overview } from "./Aids.jsx";
import { canvasCommands } from "./commands.js";
import { CanvasContext } from "./context.js";
import { createMarks } from "./marks.js";
import { nodeTypes } from "./nodes.jsx";
import { KindPicker, Palette } from "./Palette.jsx";
import { passedOverTest } from "./prospects.js";
import { SelectionBar } from "./SelectionBar.jsx";
import { onlyKey, select, selection, useSelectionInAddress } from "./selection.js";
import { LARGE } from "./sight.js";
import { useClipboard } from "./useClipboard.js";
import { useGestures } from "./useGestures.js";
import { useHands } from "./useHands.js";
import { usePicture } from "./usePicture.js";
import { useViewport } from "./useViewport.js";
import { edgeTypes } from "./Wire.jsx";

const FAR_ZOOM = 0.3; // where no word can be read
const MULTI_SELECT_KEYS = ["Shift", "Meta", "Control"];

export function Canvas(props) {
  return (
    <ReactFlowProvider>
      <Surface {...props} />
    </ReactFlowProvider>
  );
}

function Surface({ picture, kinds, onSelect, routes, onLaidOut, onOpen, onReview, onResume }) {
  const isEditable = Boolean(kinds);
  const { within } = picture;
  const surface = useRef(null);
  const [marks] = useState(createMarks);
  const { isPlaced, ...graph } = usePicture(picture, { onLaidOut, marks, edit });
  const viewport = useViewport({ surface, picture, isPlaced });
  const isLarge = picture.nodes.length > LARGE;
  const isFar = useStore(({ transform }) => isLarge && transform[2] < FAR_ZOOM) || (isLarge && !viewport.isFitted);
  const hasRun = useRunPart((run) => Boolean(run.status));

  const { flowProps, startDrag, ...gestures } = useGestures({ picture, marks, edit });
  const open = useStable(onOpen);
  const review = useStable(onReview);
  const resume = useStable(() => onResume());
  const isPassedOver = useStable(useMemo(() => passedOverTest(picture.edges, within), [picture.edges, within]));
  const context = useMemo(
    () => ({ marks, within, isEditable, isLarge, edit, open, review, resume, startDrag, isPassedOver }),
    [marks, within, isEditable, isLarge, open, review, resume, startDrag, isPassedOver],
  );

  useEffect(() => marks.set({ routes }), [marks, routes]);
  useSelectionInAddress(picture);
  // React Flow knows only the nodes on the canvas, and has selected the one that holds what was clicked.
  const onNodeClick = useStable(({ target, shiftKey, metaKey, ctrlKey }, node) => {
    if (shiftKey || metaKey || ctrlKey || target.closest("button")) return;
    select([target.closest("[data-key]")?.dataset.key ?? node.id]);
    if (node.type === "card") onSelect?.();
  });
  const selectNothing = useStable(() => select([]));

  const hands = useHands({ picture, edit, surface, viewport });
  useCommands(() => canvasCommands({ picture, kinds, selected: onlyKey(selection.get()), hands }));
  useClipboard({ isEditable, ...hands });
  useAttentionOnNew(graph.nodes, surface, viewport);

  return (
    <CanvasContext value={context}>
      {isEditable && <Palette kinds={kinds} onPick={(kind) => gestures.land(kind, { position: hands.freeCorner() })} />}
      <section
        ref={surface}
        className="canvas"
        aria-label="Canvas"
        data-ready={viewport.isFitted}
        data-has-run={hasRun}
        data-large={isLarge}
        data-far={isFar}
        onPointerMove={hands.track}
        onPointerLeave={hands.track}
      >
        <ReactFlow
          {...graph}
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
          {isEditable && <SelectionBar nodes={graph.nodes} edit={edit} />}
          <Background gap={20} size={1.5} />
          <Controls showInteractive={false} orientation="horizontal" fitViewOptions={viewport.fitOptions}>
            {isEditable && tool("Add a node", Blocks, () => openPalette("add"))}
            {isEditable && tool("Tidy the layout", WandSparkles, hands.tidy)}
            {isEditable && tool("Add a note", StickyNote, hands.addNote)}
            {tool("Find a node", Search, () => openPalette("node"))}
          </Controls>
          <Guides marks={marks} />
          {viewport.isFitted && <Overview />}
        </ReactFlow>
        {isEditable && picture.nodes.length === 2 && (
          <p className="canvas-hint">
            <strong>Drag a node here from the left.</strong>
            Then draw an edge to it from the dot on Start. Press ? for the keyboard.
          </p>
        )}
        {gestures.looseWire && (
          <KindPicker
            kinds={kinds}
            at={gestures.looseWire.at}
            onPick={gestures.endLooseWireAt}
            onClose={gestures.dropLooseWire}
          />
        )}
      </section>
    </CanvasContext>
  );
}

const tool = (label, Icon, onClick) => (
  <ControlButton className="drawn" aria-label={label} title={label} onClick={onClick}>
    <Icon aria-hidden="true" />
  </ControlButton>
);

/** A node that this tab has added is brought into view once it is drawn, and a new note is ready to be typed in. */
function useAttentionOnNew(nodes, surface, { reveal, isFitted }) {
  const known = useRef(new Set());
  useEffect(() => {
    const fresh = nodes.filter((node) => node.measured && !known.current.has(node.id));
    for (const { id } of fresh) known.current.add(id);
    if (!isFitted || fresh.length !== 1 || fresh[0].id !== onlyKey(selection.get())) return;
    const [{ id, type, data }] = fresh;
    reveal(id);
    if (type === "note" && !data.text)
      requestAnimationFrame(() => surface.current?.querySelector(`[data-key="${CSS.escape(id)}"] textarea`)?.focus());
  }, [nodes, surface, reveal, isFitted]);
}
