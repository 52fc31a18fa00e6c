/** A run that waits at a breakpoint: editing its values, and going on. */
/** @import { Run, Step } from "../run/types" */
import { FastForward, Play, StepForward } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { apiUrl } from "../api.js";
import { FileScope } from "../files/FileScope.jsx";
import { useStableCallback } from "../hooks.js";
import { parseVerbatim } from "../json.js";
import { notify } from "../Notice.jsx";
import { isAtBreakpoint, waitingSteps } from "../run/fold.js";
import { createStore } from "../store.js";
import { Value } from "../Value.jsx";
import { marks } from "./marks.js";
import { ValueInput } from "./ValueInput.jsx";

const UNEDITED = { input: undefined, state: {} };
const toJson = (value) => JSON.stringify(value ?? null, null, 2);

// By interrupt, each value as JSON text. The run panel is drawn anew after a reconnection, and these must outlive it.
const unsent = createStore({});

/**
 * The `controls` that pass a breakpoint, and the `detail` that edits its values if its step is the one `shown`.
 * @param {Run} run
 * @param {Step | undefined} shown
 * @param {{ isLive: boolean, onSelect: (step: Step) => void, onPassed: () => void }} options
 */
export function useBreakpoint(run, shown, { isLive, onSelect, onPassed }) {
  const allEdits = unsent.use((edits) => edits);
  const [passed, setPassed] = useState(new Set()); // before the journal says so
  const form = useRef(null);
  const stops = isLive ? waitingSteps(run).filter((step) => isAtBreakpoint(step)) : [];
  const step = stops.find(({ path }) => path === shown?.path) ?? stops[0];
  const first = stops[0]?.interrupt.id;
  const showFirst = useStableCallback(
    () => document.activeElement?.closest(".inspector :is(input, textarea), .large-editor") || onSelect(stops[0]),
  );
  useEffect(() => {
    if (first) showFirst();
  }, [first, showFirst]);
  if (!step) return {};

  const { id } = step.interrupt;
  const edits = allEdits[id] ?? UNEDITED;
  const pass = (decision, steps) => async () => {
    if (form.current?.reportValidity() === false) return;
    const ids = steps.map(({ interrupt }) => interrupt.id);
    setPassed(new Set(ids));
    for (const one of ids) {
      const refusal = await sendDecision(one, decision, allEdits[one] ?? UNEDITED);
      if (!refusal) continue;
      notify(refusal, true);
      setPassed(new Set());
      break;
    }
    onPassed();
  };
  const button = (label, Icon, onClick, { keys = undefined, title, isMain = false }) => (
    <button
      type="button"
      className={isMain ? "button small primary" : "button small"}
      disabled={passed.has(id)}
      data-command={label}
      data-keys={keys}
      {...{ title, onClick }}
    >
      <Icon size={14} aria-hidden="true" />
      {label}
    </button>
  );
  return {
    controls: (
      <>
        {button("Step", StepForward, pass("step", [step]), { keys: ".", title: "Stop again before the next node (.)" })}
        {button("Continue", Play, pass("approve", [step]), {
          keys: "g",
          title: "Go on to the next breakpoint (G)",
          isMain: true,
        })}
        {stops.length > 1 &&
          button(`Continue all ${stops.length}`, FastForward, pass("approve", stops), {
            title: "Pass every breakpoint at which the run now waits",
          })}
      </>
    ),
    detail: step.path === shown?.path && (
      <form key={id} ref={form} className="detail" aria-label="Breakpoint" onSubmit={(event) => event.preventDefault()}>
        <FileScope run={run.id} uploads>
          <Values {...{ run, step, edits }} onEdits={(next) => unsent.set({ [id]: next })} />
        </FileScope>
      </form>
    ),
  };
}

/** The stopped step's input and the run's state, both editable. */
function Values({ run, step, edits, onEdits }) {
  return (
    <>
      <header>
        <strong>{`Stopped before ${step.fullId.replaceAll("/", " / ")}`}</strong>
        {run.paths.get(step.fullId).length > 1 && <small>{step.path}</small>}
      </header>
      <div className="panes">
        <section>
          {step.interrupt.editable ? (
            <ValueInput
              label="Input"
              json={edits.input ?? toJson(step.input)}
              onJson={(input) => onEdits({ ...edits, input })}
            />
          ) : (
            <Value value={step.input} />
          )}
        </section>
        {run.state.size > 0 && (
          <section aria-label="State">
            {[...run.state].map(([name, { value, seq }]) => (
              <ValueInput
                key={`${name} ${seq}`}
                label={`state.${name}`}
                json={Object.hasOwn(edits.state, name) ? edits.state[name] : toJson(value)}
                onJson={(json) => onEdits({ ...edits, state: { ...edits.state, [name]: json } })}
              />
            ))}
          </section>
        )}
      </div>
    </>
  );
}

/** Passes one breakpoint. Returns why that was refused, if it was. */
async function sendDecision(id, decision, { input, state }) {
  const variables = Object.entries(state).map(([name, json]) => [name, parseVerbatim(json)]);
  const value = input === undefined ? undefined : parseVerbatim(input);
  if ((input !== undefined && value === undefined) || variables.some(([, parsed]) => parsed === undefined))
    return "An edited value is not valid JSON. Correct it first.";
  const { list, isLoaded } = marks.get(); // in the editor, those set or removed since the run began count too
  const breakpoints = isLoaded ? list.filter(({ type }) => type === "breakpoint").map(({ address }) => address) : null;
  try {
    const response = await fetch(apiUrl(`/api/interrupts/${id}`), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ decision, value, state: Object.fromEntries(variables), breakpoints, wait: false }),
    });
    return response.ok ? null : (await response.json()).detail;
  } catch {
    return "The studio cannot be reached. Try again.";
  }
}
