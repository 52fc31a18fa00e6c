/** What an agent's step is doing, read from its model calls and their answers. */

const callsOf = (step) => step.calls.at(-1)?.messages.at(-1).tool_calls ?? [];

/** The names of the tools that were called in the latest turn, and have not answered. */
export function pendingTools(step) {
  if (step.port || step.error) return [];
  const turn = step.calls.at(-1)?.key.replace(/call$/, "");
  const isAnswered = (index) => step.log.some((event) => event.key === `${turn}call ${index + 1} result`);
  return callsOf(step).flatMap((call, index) => (isAnswered(index) ? [] : [call.function.name]));
}
