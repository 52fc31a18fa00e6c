import { Panel } from "@xyflow/react";
import {
  AlignCenterHorizontal,
  AlignCenterVertical,
  AlignEndHorizontal,
  AlignEndVertical,
  AlignHorizontalSpaceBetween,
  AlignStartHorizontal,
  AlignStartVertical,
  AlignVerticalSpaceBetween,
  CopyPlus,
  Trash2,
  Workflow,
} from "lucide-react";
import { aligned, spread } from "./arranging.js";

const ARRANGEMENTS = [
  ["Align left", AlignStartVertical, (nodes) => aligned(nodes, "x", 0)],
  ["Align centres", AlignCenterVertical, (nodes) => aligned(nodes, "x", 0.5)],
  ["Align right", AlignEndVertical, (nodes) => aligned(nodes, "x", 1)],
  ["Align top", AlignStartHorizontal, (nodes) => aligned(nodes, "y", 0)],
  ["Align middles", AlignCenterHorizontal, (nodes) => aligned(nodes, "y", 0.5)],
  ["Align bottom", AlignEndHorizontal, (nodes) => aligned(nodes, "y", 1)],
  ["Space evenly across", AlignHorizontalSpaceBetween, (nodes) => spread(nodes, "x")],
  ["Space evenly down", AlignVerticalSpaceBetween, (nodes) => spread(nodes, "y")],
];

/** What can be done to several nodes at once. */
export function SelectionBar({ nodes, edit }) {
  const chosen = nodes.filter((node) => node.selected);
  const ids = chosen.filter((node) => !node.data.isTerminal).map((node) => node.id);
  if (chosen.length < 2) return null;
  const action = (label, Icon, change) => (
    <button
      key={label}
      type="button"
      className="button quiet square"
      aria-label={label}
      title={label}
      data-command={label}
      onClick={() => edit(change())}
    >
      <Icon size={16} aria-hidden="true" />
    </button>
  );
  return (
    <Panel position="top-center" className="selection-bar">
      <small>{chosen.length} selected</small>
      {ARRANGEMENTS.map(([label, Icon, place]) =>
        action(label, Icon, () => ({ op: "arrange", positions: place(chosen) })),
      )}
      <hr />
      {action("Turn into a sub-flow", Workflow, () => ({ op: "group", nodes: ids }))}
      {action("Duplicate", CopyPlus, () => ({ op: "duplicate", nodes: ids }))}
      {action("Delete", Trash2, () => ({ op: "delete", nodes: ids }))}
    </Panel>
  );
}
