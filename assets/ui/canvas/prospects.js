/** Returns a test of whether a run can no longer come to a node. It walks the graph once for each stored event. */
export function passedOverTest(edges) {
  const leaving = Map.groupBy(edges, (edge) => edge.source);
  let known = {};
  return (run, node) => {
    if (!run.status) return false;
    if (known.run !== run || known.seq !== run.seq) known = { run, seq: run.seq, ahead: stillAhead(run, leaving) };
    return !known.ahead.has(node);
  };
}

function stillAhead(run, leaving) {
  const isOver = ["completed", "cancelled"].includes(run.status) || run.error?.type === "rejected";
  if (isOver) return new Set();
  const unfinished = [...run.steps.values()].filter((step) => !step.port).map((step) => step.node);
  const sent = [...leaving.values()].flat().filter((edge) => run.taken.has(`${edge.source}:${edge.port}`));
  const ahead = new Set([...unfinished, ...sent.map((edge) => edge.target).filter((node) => !run.paths.has(node))]);
  for (const node of ahead) for (const edge of leaving.get(node) ?? []) ahead.add(edge.target);
  return ahead;
}
