/** The assistant's latest task. It outlives the panel, so that one can look at a node while the model works. */
import { apiUrl } from "../api.js";
import { createStore } from "../store.js";
import { useParam } from "../url.js";

export const PANEL = "assistant";
const LOST = "The connection to Wayline was lost, and nothing was changed. Try again.";
/** @type {{ run: string, isWorking: boolean, activities: string[], outcome: any }} */
const IDLE = { run: "", isWorking: false, activities: [], outcome: null };
const NONE = { ...IDLE, flow: "", request: "" };

const assistant = createStore(NONE);
let controller = new AbortController();

/** The task of this flow: its `request` or `run`, what the model has done so far, and the `outcome`. */
export const useTask = (flow) => assistant.use((task) => (task.flow === flow ? task : NONE));

/** The proposal that the canvas shows in place of the draft, if there is one. */
export function useShownProposal(flow) {
  const proposal = assistant.use((task) => task.flow === flow && task.outcome?.proposal);
  return useParam("panel") === PANEL ? proposal : null;
}

/** Stops the task if it is under way, and drops its outcome. The request stays, to be reworded. */
export function reset(changes = {}) {
  controller.abort();
  assistant.set({ ...IDLE, ...changes });
}

/** Keeps the request as it is typed. */
export function setRequest(flow, request) {
  if (assistant.get().flow === flow) assistant.set({ request });
  else reset({ flow, request });
}

/** Has the assistant propose the change in `request`, or explain the `run`. */
export async function ask(flow, { request = "", run = "" }) {
  reset({ flow, run, isWorking: true, request: assistant.get().flow === flow ? assistant.get().request : "" });
  controller = new AbortController();
  const { signal } = controller;
  let outcome = { error: LOST };
  try {
    const [headers, body] = [{ "Content-Type": "application/json" }, JSON.stringify({ request, run })];
    const response = await fetch(apiUrl(`/api/editor/${flow}/assistant`), { method: "POST", headers, body, signal });
    if (!response.ok) outcome = { error: (await response.json()).detail ?? LOST };
    for await (const update of response.ok ? updatesOf(response) : []) {
      if (!update.activity) outcome = update;
      else if (!signal.aborted) assistant.set({ activities: [...assistant.get().activities, update.activity] });
    }
  } catch {
    // It was stopped, or the outcome says that the connection was lost.
  }
  if (!signal.aborted) assistant.set({ isWorking: false, outcome });
}

/** The server-sent events of a response. `EventSource` cannot send a body. */
async function* updatesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice("data: ".length)));
  }
}
