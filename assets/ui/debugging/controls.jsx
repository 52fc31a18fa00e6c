/** Where breakpoints and pins show and are set: on a card, in the inspector, and in the run panel. */
/** @import { Step } from "../run/types" */
import { CirclePause, Pin, PinOff } from "lucide-react";
import { useEffect, useState } from "react";
import { draft } from "../editor/draft.js";
import { request } from "../editor/request.js";
import { FileScope } from "../files/FileScope.jsx";
import { canPin } from "../run/fold.js";
import { changeMarks, marks, pinStep, removeMark, toggleBreakpoint, useMark } from "./marks.js";
import { ValueInput } from "./ValueInput.jsx";

/** A card's badges for its breakpoint and its pin. */
export function MarkBadges({ nodeKey }) {
  const [breakpoint, pin] = [useMark("breakpoint", nodeKey), useMark("pin", nodeKey)];
  if (!breakpoint && !pin) return null;
  return (
    <span className="marks">
      {breakpoint && (
        <span className="mark" data-type="breakpoint" role="img" aria-label="Breakpoint" title="Breakpoint" />
      )}
      {pin && (
        <span
          className="mark"
          data-type="pin"
          role="img"
          aria-label="Pinned"
          title={pin.problem ?? "Its output is pinned"}
        >
          <Pin size={11} aria-hidden="true" />
        </span>
      )}
    </span>
  );
}

/** The inspector's toggle for a node's breakpoint. */
export function BreakpointToggle({ nodeKey }) {
  return (
    <button
      type="button"
      className="button quiet square breakpoint-toggle"
      aria-label="Breakpoint"
      aria-pressed={Boolean(useMark("breakpoint", nodeKey))}
      title="Stop my runs before this node (B)"
      onClick={() => toggleBreakpoint(nodeKey)}
    >
      <CirclePause size={16} aria-hidden="true" />
    </button>
  );
}

/**
 * The run panel's toggle that pins a node to a step's output.
 * @param {{ nodeKey: string, run: string, step: Step }} props
 */
export function PinToggle({ nodeKey, run, step }) {
  const isPinned = Boolean(useMark("pin", nodeKey));
  if (!isPinned && !canPin(step)) return null;
  const Icon = isPinned ? PinOff : Pin;
  return (
    <button
      type="button"
      className="button small"
      title={isPinned ? "Let this node run again (P)" : "In my runs, give this output in place of running the node (P)"}
      data-command={isPinned ? "Unpin the output" : "Pin the output"}
      data-keys="p"
      onClick={() => (isPinned ? removeMark("pin", nodeKey) : pinStep(nodeKey, run, step.path))}
    >
      <Icon size={14} aria-hidden="true" />
      {isPinned ? "Unpin" : "Pin output"}
    </button>
  );
}

/** The inspector's section for a node's pinned output, if it has one. */
export function PinEditor({ nodeKey }) {
  const mark = useMark("pin", nodeKey);
  return mark ? <PinForm key={nodeKey} {...{ nodeKey, mark }} /> : null;
}

function PinForm({ nodeKey, mark }) {
  const pinEdits = marks.use((state) => state.pinEdits);
  const [pin, setPin] = useState(null);
  const [edit, setEdit] = useState(null);
  useEffect(() => {
    let isNeeded = true;
    request(draft.get().flow, `pin?${new URLSearchParams({ key: nodeKey })}`).then((response) => {
      if (isNeeded && response?.value) setPin({ ...response.value, pinEdits });
    });
    return () => {
      isNeeded = false;
    };
  }, [nodeKey, pinEdits]);
  const save = (event) => {
    event.preventDefault();
    changeMarks({ action: "edit", type: "pin", key: nodeKey, output: edit }, () => setEdit(null));
  };
  const routes = pin?.ports.filter((port) => port !== "out") ?? [];
  return (
    <form className="pin-editor stack" aria-label="Pin" onSubmit={save}>
      {mark.problem ? (
        <p className="callout error">{`${mark.problem} Unpin it to run the flow.`}</p>
      ) : (
        <small>
          In your runs, this node does not run.
          {routes.length > 0 && ` It leaves by ${routes.join(" and ")}.`}
        </small>
      )}
      {pin && (
        <FileScope run={pin.run}>
          <ValueInput key={pin.pinEdits} label="Pinned output" json={edit ?? pin.output} onJson={setEdit} />
        </FileScope>
      )}
      <div className="chips">
        {edit !== null && (
          <button type="submit" className="button small primary">
            Save the pin
          </button>
        )}
        <button type="button" className="button small" onClick={() => removeMark("pin", nodeKey)}>
          <PinOff size={14} aria-hidden="true" />
          Unpin
        </button>
      </div>
    </form>
  );
}
