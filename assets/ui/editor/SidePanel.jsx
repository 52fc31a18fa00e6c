/** The editor's side panel, which shows the inspector, chat, versions, tests, evaluations or assistant. */
import { Children, useEffect } from "react";
import { useStableCallback } from "../hooks.js";
import { getParam, replaceParams, useParam } from "../url.js";

/** Shows the child that the URL's `panel` names. The last child, the inspector, has no name. */
export function SidePanel({ names, onChange, children }) {
  const shown = useParam("panel");
  const report = useStableCallback((_panel) => onChange());
  useEffect(() => {
    report(shown);
  }, [shown, report]);
  return Children.toArray(children).at(names.indexOf(shown));
}

/** A button that toggles a panel. */
export function PanelButton({ panel, ...props }) {
  const isOpen = useParam("panel") === panel;
  const toggle = () => replaceParams({ panel: isOpen ? "" : panel, chat: "" });
  return <button type="button" aria-pressed={isOpen} {...props} onClick={toggle} />;
}

/** A button that returns to the inspector. */
export function ClosePanelButton(props) {
  return <button type="button" {...props} onClick={() => replaceParams({ panel: "", chat: "" })} />;
}

/** Switches to the inspector, unless the chat is open: there nodes are selected to see their steps. */
export function showInspector() {
  if (getParam("panel") !== "chat") replaceParams({ panel: "" });
}
