import { Canvas } from "../canvas/Canvas.jsx";
import { draft } from "./draft.js";
import { useOptimisticPicture } from "./optimistic.js";
import { makeRoomToEdit } from "./SidePanel.jsx";

const noteLayout = (positions) => draft.set({ layout: { ...draft.get().layout, ...positions } });

/** The canvas on which the open flow is edited. */
export function DraftCanvas(props) {
  const picture = useOptimisticPicture();
  const { flow, view, catalog } = draft.use((state) => state);
  if (!view || !catalog) return null;
  return (
    <Canvas
      key={`${flow} ${view.trail}`}
      {...props}
      picture={picture}
      kinds={catalog.kinds}
      onLaidOut={noteLayout}
      onSelect={makeRoomToEdit}
    />
  );
}
