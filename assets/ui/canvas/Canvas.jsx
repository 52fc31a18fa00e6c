import "@xyflow/react/dist/base.css";
import { Background, Controls, ReactFlow, ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { useEffect, useMemo, useRef, useState } from "react";
import { useStable } from "../hooks.js";
import { useRunPart } from "../run/store.js";
import { CanvasContext } from "./context.js";
import { createMarks } from "./marks.js";
import { nodeTypes } from "./nodes.jsx";
import { KindPicker, Palette } from "./Palette.jsx";
import { passedOverTest } from "./prospects.js";
import { SelectionBar } from "./SelectionBar.jsx";
import { useGestures } from "./useGestures.js";
import { usePicture } from "./usePicture.js";
import { useShortcuts } from "./useShortcuts.js";
import { useViewport } from "./useViewport.js";
import { edgeTypes } from "./Wire.jsx";

const MULTI_SELECT_KEYS = ["Shift", "Meta", "Control"];

export function Canvas(props) {
  return (
    <ReactFlowProvider>
      <Surface {...props} />
    </ReactFlowProvider>
  );
}

function Surface({
  picture,
  kinds,
  selected,
  reveals,
  onSelect,
  onEdit,
  onLaidOut,
  onOpen,
  onUndo,
  onRedo,
  onReview,
  onResume,
}) {
  const isEditable = Boolean(kinds);
  const { within } = picture;
  const flow = useReactFlow();
  const surface = useRef(null);
  const [marks] = useState(createMarks);
  const { isPlaced, ...graph } = usePicture(picture, onLaidOut);
  const { isFitted, fitOptions } = useViewport({ surface, isPlaced, selected, reveals });
  const hasRun = useRunPart((run) => Boolean(run.status));

  const edit = useStable(onEdit);
  const { flowProps, startDrag, ...gestures } = useGestures({ picture, marks, edit, surface });
  const open = useStable(onOpen);
  const review = useStable(onReview);
  const resume = useStable(() => onResume());
  const isPassedOver = useStable(useMemo(() => passedOverTest(picture.edges, within), [picture.edges, within]));
  const context = useMemo(
    () => ({ marks, within, isEditable, edit, open, review, resume, startDrag, isPassedOver }),
    [marks, within, isEditable, edit, open, review, resume, startDrag, isPassedOver],
  );

  useEffect(() => marks.set({ selected }), [marks, selected]);
  const select = (id) => {
    marks.set({ selected: id });
    onSelect(id);
  };
  const onNodeClick = useStable(({ target }) => {
    if (!target.closest("button")) select(target.closest("[data-card]")?.dataset.card ?? "");
  });
  const onNodeDragStart = useStable((_event, node) => select(node.id));
  const selectNothing = useStable(() => select(""));

  useShortcuts({
    isEditable,
    undo: onUndo,
    redo: onRedo,
    deleteSelection() {
      const chosen = (items) => items.filter((item) => item.selected).map((item) => item.id);
      const [boxed, edges] = [chosen(flow.getNodes()), chosen(flow.getEdges())];
      const nodes = boxed.length > 1 ? boxed : [marks.get().selected].filter(Boolean);
      if (nodes.length || edges.length) edit({ op: "delete", nodes, edges });
    },
  });

  return (
    <CanvasContext value={context}>
      {isEditable && <Palette kinds={kinds} onPick={gestures.addInView} />}
      <section ref={surface} className="canvas" aria-label="Canvas" data-ready={isFitted} data-has-run={hasRun}>
        <ReactFlow
          {...graph}
          {...(isEditable ? flowProps : { nodesDraggable: false, nodesConnectable: false })}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          onNodeClick={onNodeClick}
          onNodeDragStart={onNodeDragStart}
          onEdgeClick={selectNothing}
          onPaneClick={selectNothing}
          multiSelectionKeyCode={MULTI_SELECT_KEYS}
          deleteKeyCode={null}
          connectOnClick={false}
          connectionRadius={28}
          minZoom={0.1}
          zoomOnDoubleClick={false}
        >
          {isEditable && <SelectionBar nodes={graph.nodes} edit={edit} />}
          <Background gap={20} size={1.5} />
          <Controls showInteractive={false} orientation="horizontal" fitViewOptions={fitOptions} />
        </ReactFlow>
        {isEditable && picture.nodes.length === 2 && (
          <p className="canvas-hint">
            <strong>Drag a node here from the left.</strong>
            Then draw an edge to it from the dot on Start.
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
