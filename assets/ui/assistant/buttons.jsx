/** The buttons that open the assistant. */
import { Sparkles } from "lucide-react";
import { useNavigate } from "react-router";
import { replaceParams, useParam } from "../url.js";
import { ask, PANEL, reset, useTask } from "./store.js";

const openPanel = () => replaceParams({ panel: PANEL, chat: "" });

/** Stands in a corner of the canvas while the panel is closed. */
export function AssistantButton({ flow }) {
  const { run, isWorking, outcome } = useTask(flow);
  if (useParam("panel") === PANEL) return null;
  const open = () => {
    if (run && !isWorking) reset();
    openPanel();
  };
  return (
    <button type="button" className="button small assistant-button" data-command="Describe a change…" onClick={open}>
      <Sparkles size={14} aria-hidden="true" />
      {isWorking ? "The model is working…" : outcome?.proposal ? "See the proposal" : "Describe a change"}
    </button>
  );
}

/** Has a failed run explained, beside its flow. */
export function ExplainButton({ flow, run, inEditor }) {
  const navigate = useNavigate();
  const task = useTask(flow);
  const explain = () => {
    if (task.run !== run || task.outcome?.error) ask(flow, { run });
    if (inEditor) openPanel();
    else navigate(`/flows/${flow}?${new URLSearchParams({ run, panel: PANEL })}`);
  };
  return (
    <button type="button" className="button small" aria-label="Explain this failure" onClick={explain}>
      <Sparkles size={14} aria-hidden="true" />
      <span className="optional">Explain this failure</span>
    </button>
  );
}
