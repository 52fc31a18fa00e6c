import { BaseEdge, EdgeLabelRenderer, getBezierPath, getSmoothStepPath, useStore } from "@xyflow/react";
import { X } from "lucide-react";
import { memo } from "react";
import { currentStep, placeOf, timesTaken } from "../run/fold.js";
import { useRunPart } from "../run/store.js";
import { useCanvas } from "./context.js";
import { useMark } from "./marks.js";

const CLEARANCE = 36;

function Wire({ id, source, target, sourceHandleId: port, selected, ...ends }) {
  const { marks, within, isEditable, edit } = useCanvas();
  const isLanding = useMark(marks, ({ spot }) => spot?.edge === id);
  const times = useRunPart((run) => timesTaken(run, within, source, port));
  const isFeeding = useRunPart(
    (run) => run.status === "running" && currentStep(run, placeOf(within, target))?.status === "running",
  );
  const runsBackward = ends.targetX < ends.sourceX - CLEARANCE;
  const lane = useStore(
    ({ nodeLookup }) => runsBackward && laneBetween(nodeLookup.get(source), nodeLookup.get(target)),
  );
  const [path, middleX, middleY] = runsBackward
    ? getSmoothStepPath({ ...ends, centerY: lane, borderRadius: 16, offset: 22 })
    : getBezierPath(ends);
  const state = times ? (isFeeding ? "flowing" : "taken") : "idle";
  return (
    <g className="wire" data-wire={id} data-state={state} data-landing={isLanding} data-port={port}>
      <BaseEdge path={path} interactionWidth={28} />
      <path className="arrow" d={`M${ends.targetX - 6} ${ends.targetY - 4.5} l7 4.5 l-7 4.5 z`} />
      {times > 0 && <path key={times} className="spark" d={path} pathLength={1} />}
      {selected && isEditable && (
        <EdgeLabelRenderer>
          <button
            type="button"
            className="wire-delete nopan"
            aria-label="Delete this edge"
            style={{ translate: `${middleX}px ${middleY}px` }}
            onClick={() => edit({ op: "delete", edges: [id] })}
          >
            <X size={12} strokeWidth={3} aria-hidden="true" />
          </button>
        </EdgeLabelRenderer>
      )}
    </g>
  );
}

/** The height at which an edge runs back: through the gap between its nodes if there is one, else round them. */
function laneBetween(source, target) {
  const [from, to] = [source, target].map(({ position, measured }) => [position.y, position.y + measured.height]);
  const [upper, lower] = from[0] < to[0] ? [from, to] : [to, from];
  if (lower[0] - upper[1] > CLEARANCE) return (upper[1] + lower[0]) / 2;
  return from[0] < to[0] - CLEARANCE ? from[0] - CLEARANCE : Math.max(from[1], to[1]) + CLEARANCE;
}

export const edgeTypes = { wire: memo(Wire) };
