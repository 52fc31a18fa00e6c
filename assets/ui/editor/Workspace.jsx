/** Opening a flow in the editor, and saving its edits. */
import { Children, useEffect } from "react";
import { useLocation } from "react-router";
import { useMarksOf } from "../debugging/marks.js";
import { useStableCallback } from "../hooks.js";
import { usePresenceIn } from "../presence/store.js";
import { replaceParams } from "../url.js";
import { startAutoSave } from "./actions.js";
import { draft, openDraft } from "./draft.js";
import { outbox } from "./outbox.js";

const isSending = () => outbox.get().edits.length > 0;
const isOpen = ({ view, catalog, isMissing }) => Boolean(view && catalog) && !isMissing;

/** Opens the flow that the URL names. Its children are the loading view, the not-found view, and the editor. */
export function DraftLoader({ onVersion, children }) {
  const [loading, missing, ...content] = Children.toArray(children);
  const { pathname, search } = useLocation();
  const [flow, trail] = [pathname.split("/")[2], new URLSearchParams(search).get("in") ?? ""];
  useEffect(() => openDraft(flow, trail, isSending), [flow, trail]);
  usePresenceIn(flow);

  const view = draft.use((state) => state.view);
  useMarksOf(
    draft.use((state) => state.view && state.flow),
    view?.version,
  );
  const { within } = view?.graph ?? {};
  useEffect(() => {
    if (within !== undefined) replaceParams({ in: within }); // a node on the way to it may have been renamed
  }, [within]);
  const report = useStableCallback(onVersion);
  useEffect(() => {
    if (view) report(view.name);
  }, [view, report]);

  const [isReady, isMissing] = [draft.use(isOpen), draft.use((state) => state.isMissing)];
  return isReady ? content : isMissing ? missing : loading;
}

/** Shows its children once the flow has loaded. */
export function WhenDraftLoaded({ children }) {
  return draft.use(isOpen) ? children : null;
}

/** Sends the outbox. It is on every page, so that edits are still saved after the editor is left. */
export function AutoSave() {
  useEffect(startAutoSave, []);
  return null;
}
