import { Children, useEffect } from "react";
import { useLocation } from "react-router";
import { replaceParams } from "../address.js";
import { useStable } from "../hooks.js";
import { startSaving } from "./actions.js";
import { draft, openDraft } from "./draft.js";
import { outbox } from "./outbox.js";

const isSending = () => outbox.get().edits.length > 0;
const isOpen = ({ view, catalog, isMissing }) => Boolean(view && catalog) && !isMissing;

/** Opens the flow that the address names. Its children are what shows while it loads, if it is missing, and else. */
export function Workspace({ onVersion, children }) {
  const [loading, missing, ...content] = Children.toArray(children);
  const { pathname, search } = useLocation();
  const [flow, trail] = [pathname.split("/")[2], new URLSearchParams(search).get("in") ?? ""];
  useEffect(() => openDraft(flow, trail, isSending), [flow, trail]);

  const view = draft.use((state) => state.view);
  const { within } = view?.picture ?? {};
  useEffect(() => {
    if (within !== undefined) replaceParams({ in: within }); // a node on the way to it may have been renamed
  }, [within]);
  const report = useStable(onVersion);
  useEffect(() => {
    if (view) report(view.name);
  }, [view, report]);

  const [isReady, isMissing] = [draft.use(isOpen), draft.use((state) => state.isMissing)];
  return isReady ? content : isMissing ? missing : loading;
}

export function WhenOpen({ children }) {
  return draft.use(isOpen) ? children : null;
}

/** It is on every page, so that edits are still saved after their flow has been left. */
export function Saving() {
  useEffect(startSaving, []);
  return null;
}
