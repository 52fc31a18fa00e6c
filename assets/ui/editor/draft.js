/** The open flow, as the server last described it. */
/** @import { DraftView } from "#server" */
import { createStore } from "../store.js";
import { tab } from "./clientIds.js";
import { request } from "./request.js";

const RETRY_MS = 500;
/** @type {{ flow: string, view: DraftView | null, catalog: any, layout: object, isMissing: boolean }} */
const CLOSED = { flow: "", view: null, catalog: null, layout: {}, isMissing: false };

/** The store of the open flow. Only the server's responses change `view`; pending edits are in the outbox. */
export const draft = createStore({ ...CLOSED, isOffline: false });

let refreshOpenDraft = null;

/** Fetches the open flow again, since it may have been changed elsewhere. */
export const invalidateDraft = () => refreshOpenDraft?.();

/** Loads a flow, or one of its sub-flows, and keeps it current. Returns the function that closes it. */
export function openDraft(flow, trail, isSending) {
  let [isOpen, isFetching, isStale] = [true, false, true];
  let retry = 0;
  /** Returns whether the view is now current. */
  const fetchView = async () => {
    const { view, catalog } = draft.get();
    const query = new URLSearchParams({ tab, trail: view?.trail ?? trail, known: String(view?.version ?? 0) });
    const [response, catalogResponse] = await Promise.all([
      request(flow, `view?${query}`),
      request(flow, `catalog?known=${catalog?.digest ?? ""}`),
    ]);
    if (!isOpen) return true;
    draft.set({ isOffline: !response, isMissing: response ? response.status === 404 : draft.get().isMissing });
    if (catalogResponse?.value) draft.set({ catalog: catalogResponse.value });
    // While an edit is on its way, the view comes with its answer. Any other could already hold it, or lack it.
    if (draft.get().view !== view || (view && isSending())) return false;
    if (response?.value) draft.set({ view: response.value });
    return draft.get().isMissing || Boolean(response && !response.refusal && draft.get().catalog);
  };
  const refresh = async () => {
    isStale = true;
    clearTimeout(retry);
    if (isFetching || (draft.get().view && document.hidden)) return; // a tab that is shown again invalidates it
    if (!(draft.get().view && isSending())) {
      [isFetching, isStale] = [true, false];
      if (!(await fetchView())) isStale = true;
      isFetching = false;
    }
    if (isOpen && isStale) retry = setTimeout(refresh, RETRY_MS);
  };
  draft.set({ ...CLOSED, flow });
  refreshOpenDraft = refresh;
  refresh();
  return () => {
    [isOpen, refreshOpenDraft] = [false, null];
    clearTimeout(retry);
    draft.set(CLOSED);
  };
}

/** Whether an edit belongs to the flow and sub-flow that are open now. */
export const isOnCanvas = ({ flow, trail }) => flow === draft.get().flow && trail === draft.get().view?.trail;

/** The flow, sub-flow and automatic layout that a new edit is sent with. */
export function editContext() {
  const { flow, view, layout } = draft.get();
  const unplaced = view.graph.nodes.filter(({ key, position }) => !position && key in layout);
  return { flow, trail: view.trail, layout: Object.fromEntries(unplaced.map(({ key }) => [key, layout[key]])) };
}
