import { BaseEdge, EdgeLabelRenderer, useStore } from "@xyflow/react";
import { X } from "lucide-react";
import { memo } from "react";
import { currentStep, placeOf, timesTaken } from "../run/fold.js";
import { useRunPart } from "../run/store.js";
import { useCanvas } from "./context.js";
import { useMark, useShare } from "./marks.js";
import { laneFor, routeOf } from "./routes.js";
import { useIsAway } from "./sight.js";

function Wire({ id, source, target, sourceHandleId: port, selected, data, ...ends }) {
  const {
    link,
    change,
    ids: [from, to],
  } = data;
  const { marks, within, isEditable, edit } = useCanvas();
  const isLanding = useMark(marks, ({ spot }) => spot?.edge === id);
  const times = useRunPart((run) => (link ? timesUsed(run, within, link) : timesTaken(run, within, from, port)));
  const isFeeding = useRunPart(
    (run) => run.status === "running" && currentStep(run, placeOf(within, to))?.status === "running",
  );
  const lane = useStore(({ nodeLookup }) =>
    nodeLookup.has(source) && nodeLookup.has(target) ? laneFor(ends, source, target, nodeLookup) : null,
  );
  const [left, right] = [ends.sourceX, ends.targetX].sort((one, other) => one - other);
  const heights = [ends.sourceY, ends.targetY, lane ?? ends.sourceY];
  const box = { left, right, top: Math.min(...heights), bottom: Math.max(...heights) };
  const isAway = useIsAway(() => box);
  const share = useShare(marks, within, from, port);
  const [path, middleX, middleY] = routeOf(ends, lane);
  const state = times ? (isFeeding ? "flowing" : "taken") : "idle";
  return (
    <g
      className="wire"
      data-wire={data.id}
      data-edge={id}
      data-state={state}
      data-landing={isLanding}
      data-port={port}
      data-away={isAway}
      data-change={change}
      style={share && !link ? { "--share": Number.parseInt(share, 10) } : undefined}
      data-link={Boolean(link)}
    >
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

function timesUsed(run, within, { source, role, target }) {
  if (role === "handoffs") return timesTaken(run, within, source, `handoffs:${target}`);
  return run.paths.get(placeOf(within, target))?.length ?? 0;
}

export const edgeTypes = { wire: memo(Wire) };
