import { Children, useEffect } from "react";
import { paramOf, replaceParams, useParam } from "../address.js";
import { useStable } from "../hooks.js";

/** Shows the child that the address names. The last child, the inspector, has no name. */
export function SidePanel({ names, onChange, children }) {
  const shown = useParam("panel");
  const report = useStable(() => onChange());
  useEffect(() => {
    report(shown);
  }, [shown, report]);
  return Children.toArray(children).at(names.indexOf(shown));
}

/** Opens a panel, or closes it if it is open. */
export function PanelButton({ panel, ...props }) {
  const isOpen = useParam("panel") === panel;
  const toggle = () => replaceParams({ panel: isOpen ? "" : panel, chat: "" });
  return <button type="button" aria-pressed={isOpen} {...props} onClick={toggle} />;
}

export function ClosePanelButton(props) {
  return <button type="button" {...props} onClick={() => replaceParams({ panel: "", chat: "" })} />;
}

/** The chat stays open while nodes are selected, since their steps are what one looks at beside it. */
export function makeRoomToEdit() {
  if (paramOf("panel") !== "chat") replaceParams({ panel: "" });
}
