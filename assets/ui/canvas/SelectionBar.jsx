import { Panel } from "@xyflow/react";
import { Trash2, Workflow } from "lucide-react";

/** What can be done to several nodes at once. */
export function SelectionBar({ nodes, edit }) {
  const ids = nodes.filter((node) => node.selected && !node.data.isTerminal).map((node) => node.id);
  if (ids.length < 2) return null;
  return (
    <Panel position="top-center" className="selection-bar">
      <small>{ids.length} selected</small>
      <button type="button" className="button small quiet" onClick={() => edit({ op: "group", nodes: ids })}>
        <Workflow size={14} aria-hidden="true" />
        Turn into a sub-flow
      </button>
      <button type="button" className="button small quiet danger" onClick={() => edit({ op: "delete", nodes: ids })}>
        <Trash2 size={14} aria-hidden="true" />
        Delete
      </button>
    </Panel>
  );
}
