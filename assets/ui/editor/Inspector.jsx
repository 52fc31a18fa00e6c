/** The inspector: the side panel that edits a node or the flow. */
/** @import { CardView, DraftView, Hints, Section as SectionView } from "#server" */
import { Download, RefreshCw, Trash2, Upload } from "lucide-react";
import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { findCard, selection, singleKey } from "../canvas/selection.js";
import { ApprovalRate } from "../datasets/ApprovalRate.jsx";
import { BreakpointToggle, PinEditor } from "../debugging/controls.jsx";
import { FilePicker } from "../forms/FilePicker.jsx";
import { KindIcon } from "../KindIcon.jsx";
import { qualifiedId } from "../run/fold.js";
import { afterSave, edit, submitEdit } from "./actions.js";
import { download } from "./buttons.jsx";
import { draft } from "./draft.js";
import { usePending } from "./optimistic.js";
import { request } from "./request.js";
import { Section } from "./Section.jsx";

/** @typedef {Partial<CardView> & { sections?: SectionView[], isNew?: boolean, isGone?: boolean }} Subject */

/** The form of the selected node, or else of the flow. Its children are shown only with the flow's. */
export function Inspector({ children, ...props }) {
  const { view, catalog } = draft.use((state) => state);
  const subject = useSubject(view);
  const panel = useRef(null);
  useLayoutEffect(() => void panel.current?.scrollTo(0, 0), [subject.key]);
  if (!view || !catalog) return null;
  const blank = catalog.forms[subject.key ? subject.kind : "@flow"] ?? catalog.forms["@unknown"];
  return (
    <aside ref={panel} className="inspector" aria-label="Inspector">
      <header className="subject">
        <KindIcon icon={blank.icon} kind={subject.kind} />
        <hgroup>
          <h2>{!subject.key && view.trail ? "Sub-flow" : blank.title}</h2>
          {subject.key && !subject.isNew && <p className="code">{subject.id}</p>}
        </hgroup>
        <p>{blank.about}</p>
        {subject.key && !subject.isGone && <BreakpointToggle nodeKey={subject.key} />}
        {subject.key && !subject.isGone && (
          <button
            type="button"
            className="button quiet square"
            aria-label="Delete this node"
            title="Delete this node"
            onClick={() => edit({ op: "delete", nodes: [subject.key] })}
          >
            <Trash2 size={16} aria-hidden="true" />
          </button>
        )}
      </header>
      <Body {...props} {...{ view, catalog, subject, blank }}>
        {children}
      </Body>
    </aside>
  );
}

/**
 * The node that the inspector edits. One that is deleted elsewhere stays, so that typing is not interrupted.
 * @param {DraftView} view
 */
function useSubject(view) {
  const key = selection.use(singleKey);
  const added = usePending("change").find((pending) => pending.key === key);
  const last = useRef(/** @type {Subject} */ ({}));
  const card = view && findCard(view.graph, "key", key);
  if (card && !card.isTerminal) last.current = { ...card, sections: view.forms[key] };
  else if (added) last.current = { key, id: `new ${added.kind}`, kind: added.kind, isNew: true };
  else if (key && last.current.key === key && !last.current.isNew) return { ...last.current, isGone: true };
  else last.current = { key: "", id: "", kind: "flow", sections: view?.forms[""] };
  return last.current;
}

/**
 * The inspector's problems, sections and hints.
 * @param {{ view: DraftView, subject: Subject } & Record<string, any>} props
 */
function Body({ view, catalog, subject, blank, runId, seq, skillBytes, children }) {
  const [hints, textToTry, setTextToTry] = useHints(view, subject.key, runId, seq);
  const filled = new Map((subject.sections ?? []).map((section) => [section.name, section]));
  const blanks = new Map(blank.sections.map((section) => [section.name, section]));
  const sections = [...new Map([...blanks, ...filled]).values()];
  const context = {
    subject,
    hints,
    offers: { ...view.offers, ...catalog.offers, ...hints.offers },
    models: { flow: draft.get().flow, ...inheritedModel(view, subject) },
    run: { id: runId, seq },
  };
  const placeOf = ({ name, is_advanced }) =>
    blanks.get(name)?.is_identity ? "last" : is_advanced ? "advanced" : "first";
  const inUse = (subject.sections ?? []).filter((section) => section.is_advanced);
  const show = (place) =>
    sections
      .filter((section) => placeOf(section) === place)
      .map((section) => (
        <Section
          key={`${subject.key} ${section.name}`}
          section={section}
          blank={blanks.get(section.name)}
          {...context}
        />
      ));
  const looseEdges = view.looseEdges.filter((edge) => !subject.key || [edge.source, edge.target].includes(subject.id));
  return (
    <div className="stack">
      {subject.isGone && <Callout tone="error">This node has been deleted elsewhere.</Callout>}
      <div className="node-problems">
        {[...(subject.problems ?? []).entries()].map(([position, { severity, message }]) => (
          <Callout key={position} tone={severity}>
            {message}
          </Callout>
        ))}
      </div>
      {looseEdges.map(({ key, source, target }) => (
        <Action key={key} icon={Trash2} onClick={() => edit({ op: "delete", edges: [key] })}>
          Remove the edge from {source} to {target}
        </Action>
      ))}
      <PinEditor nodeKey={subject.key} />
      {show("first")}
      {!subject.key && <SkillFiles names={view.offers.skill.filter(Boolean)} limit={skillBytes} />}
      {hints.note && <Callout tone="note">{hints.note}</Callout>}
      {hints.has_update && (
        <Action icon={RefreshCw} onClick={() => submitEdit("update", { node: subject.key })}>
          Update from the saved flow
        </Action>
      )}
      {typeof hints.tried === "string" && (
        <div className="route-tester">
          <div className="field">
            <label>
              <span>Try it</span>
              <input
                placeholder="Type a text to see its route"
                value={textToTry}
                onChange={({ target }) => setTextToTry(target.value)}
              />
            </label>
          </div>
          <output>{hints.tried}</output>
        </div>
      )}
      {["approval", "agent"].includes(subject.kind) && (
        <ApprovalRate
          key={subject.key}
          step={qualifiedId(view.graph.within, subject.id)}
          isApproval={subject.kind === "approval"}
        />
      )}
      <details key={subject.kind}>
        <summary>
          Advanced
          {inUse.length > 0 && (
            <small className="in-use">{inUse.map((one) => one.title || one.inputs[0].label).join(", ")}</small>
          )}
        </summary>
        <div className="stack">{show("advanced")}</div>
      </details>
      {subject.key && <div className="identity">{show("last")}</div>}
      {!subject.key && children}
    </div>
  );
}

/** The picker's props that say which model applies while none is named. A sub-flow's depends on its caller. */
function inheritedModel(view, subject) {
  const ofFlow = subject.key && view.forms[""].find(({ name }) => name === "model")?.inputs[0].text;
  return ofFlow || !view.trail ? { inherits: ofFlow || true } : { placeholder: "Default: the outer flow’s" };
}

/**
 * The server's hints for a node. They are fetched again after each edit, and as the run on screen proceeds.
 * @returns {[hints: Partial<Hints>, textToTry: string, setTextToTry: (text: string) => void]}
 */
function useHints(view, key, run, seq) {
  const [answered, setAnswered] = useState(/** @type {Partial<Hints> & { key?: string }} */ ({}));
  const [tried, setTried] = useState({ key: null, text: "" });
  const text = tried.key === key ? tried.text : "";
  useEffect(() => {
    let isNeeded = Boolean(key);
    const subject = { trail: view.trail, key, run, seq, text_to_try: text };
    if (isNeeded)
      request(draft.get().flow, "hints", subject).then((response) => {
        if (isNeeded && response?.value) setAnswered({ key, ...response.value });
      });
    return () => {
      isNeeded = false;
    };
  }, [view, key, run, seq, text]);
  return [answered.key === key ? answered : {}, text, (next) => setTried({ key, text: next })];
}

/** Buttons that import and download the flow's skills. */
function SkillFiles({ names, limit }) {
  return (
    <div className="chips">
      <FilePicker limit={limit} onPick={(_name, file) => submitEdit("skill", { file })}>
        <Upload size={16} aria-hidden="true" />
        Import a SKILL.md or ZIP
      </FilePicker>
      {names.map((name) => (
        <Action
          key={name}
          icon={Download}
          onClick={() => afterSave(() => download(`skills/${encodeURIComponent(name)}`))}
        >
          {name}
        </Action>
      ))}
    </div>
  );
}

/** A highlighted message. */
function Callout({ tone, children }) {
  return (
    <p className={`callout ${tone}`} role={tone === "error" ? "alert" : "status"}>
      {children}
    </p>
  );
}

/** A button with an icon. */
function Action({ icon: Icon, onClick, children }) {
  return (
    <button type="button" className="button" onClick={onClick}>
      <Icon size={16} aria-hidden="true" />
      {children}
    </button>
  );
}
