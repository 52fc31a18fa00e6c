import { placeOf, timesTaken } from "../run/fold.js";

/** Returns a test of whether a run can no longer come to a node. It walks the graph once for each stored event. */
export function passedOverTest(edges, within) {
  const leaving = Map.groupBy(edges, (edge) => edge.ids[0]);
  let known = {};
  return (run, node) => {
    if (!run.status) return false;
    if (known.run !== run || known.seq !== run.seq)
      known = { run, seq: run.seq, ahead: stillAhead(run, edges, leaving, within) };
    return known.ahead !== null && !known.ahead.has(node);
  };
}

/** Null if that cannot be told yet: in a sub-flow that the run has still to enter. */
function stillAhead(run, edges, leaving, within) {
  const isOver = ["completed", "cancelled"].includes(run.status) || run.error?.type === "rejected";
  if (isOver) return new Set();
  if (!timesTaken(run, within, "start", "out")) return null;
  const unfinished = [...run.steps.values()].filter((step) => !step.port && step.within === within);
  const sent = edges.filter((edge) => timesTaken(run, within, edge.ids[0], edge.port));
  const awaited = sent.map((edge) => edge.ids[1]).filter((node) => !run.paths.has(placeOf(within, node)));
  const ahead = new Set([...unfinished.map((step) => step.node), ...awaited]);
  for (const node of ahead) for (const edge of leaving.get(node) ?? []) ahead.add(edge.ids[1]);
  return ahead;
}
