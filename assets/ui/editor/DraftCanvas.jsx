/** The editor's canvas. */
import { AssistantButton } from "../assistant/buttons.jsx";
import { useShownProposal } from "../assistant/store.js";
import { Canvas } from "../canvas/Canvas.jsx";
import { draft } from "./draft.js";
import { useOptimisticGraph } from "./optimistic.js";
import { showInspector } from "./SidePanel.jsx";

const storeLayout = (positions) => draft.set({ layout: { ...draft.get().layout, ...positions } });

/** The canvas of the open flow, with the pending edits drawn in, or else of what the assistant proposes. */
export function DraftCanvas(props) {
  const graph = useOptimisticGraph();
  const { flow, view, catalog } = draft.use((state) => state);
  const proposal = useShownProposal(flow);
  if (!view || !catalog) return null;
  if (proposal) return <Canvas key="proposal" graph={proposal.graph} defaultModel={catalog.defaultModel} />;
  return (
    <>
      <Canvas
        key={`${flow} ${view.trail}`}
        {...props}
        graph={graph}
        kinds={catalog.kinds}
        defaultModel={catalog.defaultModel}
        onLaidOut={storeLayout}
        onSelect={showInspector}
      />
      <AssistantButton flow={flow} />
    </>
  );
}
