/** The input for a model's name, which offers the connected models. */
/** @import { ModelChoices, ModelOption } from "#server" */
import { Check, ChevronDown } from "lucide-react";
import { useEffect, useId, useRef, useState } from "react";
import { Link } from "react-router";
import { apiUrl } from "../api.js";
import { draft } from "../editor/draft.js";
import { describeFacts } from "./modelFacts.js";

const TYPING_PAUSE_MS = 300;

/** The last answer for each flow and purpose, so that a picker is complete as it appears. */
const lastChoices = new Map();

/**
 * A combobox of the models that `flow` may use, or without one of all. Any other name can be typed.
 *
 * With `inherits`, an empty input means a default: the named model, or with `true` the studio's.
 * @param {{ flow?: string, purpose?: string, value: string, inherits?: string | boolean } & Record<string, any>} props
 */
export function ModelPicker({
  flow = "",
  purpose = "chat",
  value,
  inherits = false,
  onText,
  onPick = onText,
  onBlur,
  ...props
}) {
  const listId = useId();
  const list = useRef(null);
  const [isOpen, setIsOpen] = useState(false);
  const [filter, setFilter] = useState("");
  const [active, setActive] = useState(-1);
  const name = value.trim();
  const choices = useChoices(flow, purpose, name || (typeof inherits === "string" ? inherits : ""), isOpen);
  const inherited = (inherits === true ? choices?.default : inherits) || "";
  const described = [...(choices?.models ?? []), choices?.typed].find((one) => one?.name === (name || inherited));
  const matching = (choices?.models ?? []).filter((one) => one.name.toLowerCase().includes(filter));
  const options = [...(inherited && !filter ? [null] : []), ...matching];
  const isListed = isOpen && options.length > 0;

  useEffect(() => {
    if (isListed) (list.current.children[active] ?? list.current).scrollIntoView({ block: "nearest" });
  }, [isListed, active]);
  const open = (text = "") => {
    setIsOpen(true);
    setFilter(text.trim().toLowerCase());
    setActive(-1);
  };
  const pick = (option) => {
    setIsOpen(false);
    onPick(option?.name ?? "");
  };
  const onKeyDown = (event) => {
    const whileListed = {
      ArrowDown: () => setActive((active + 1) % options.length),
      ArrowUp: () => setActive((active <= 0 ? options.length : active) - 1),
      Enter: active >= 0 && (() => pick(options[active])),
      Escape: () => setIsOpen(false),
    };
    const act = (isListed ? whileListed : { ArrowDown: () => open() })[event.key];
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter") setIsOpen(false);
    if (!act) return;
    event.preventDefault();
    act();
  };
  return (
    <div className="model-picker">
      <div className="autocomplete">
        <input
          {...props}
          role="combobox"
          aria-autocomplete="list"
          aria-expanded={isListed}
          aria-controls={isListed ? listId : undefined}
          aria-activedescendant={isListed && active >= 0 ? `${listId}-${active}` : undefined}
          autoComplete="off"
          spellCheck={false}
          placeholder={inherited ? `Default: ${inherited}` : props.placeholder || "provider/model"}
          value={value}
          onChange={({ target }) => {
            open(target.value);
            onText(target.value);
          }}
          onClick={() => (isListed ? setIsOpen(false) : open())}
          onKeyDown={onKeyDown}
          onBlur={() => {
            setIsOpen(false);
            onBlur?.();
          }}
        />
        {choices?.models.length > 0 && <ChevronDown size={16} aria-hidden="true" />}
        {isListed && (
          <div
            ref={list}
            id={listId}
            role="listbox"
            aria-label="Connected models"
            tabIndex={-1}
            onMouseDown={(event) => event.preventDefault()}
          >
            {options.map((option, index) => (
              <button
                key={option?.name ?? ""}
                id={`${listId}-${index}`}
                type="button"
                role="option"
                tabIndex={-1}
                aria-selected={index === active}
                onClick={() => pick(option)}
              >
                <span className="name">
                  <strong>{option?.name ?? "Use the default"}</strong>
                  {option?.name === choices?.default && option && <span className="tag">Default</span>}
                  {(option?.name ?? "") === name && <Check size={14} aria-label="Chosen" />}
                </span>
                {option ? <Facts {...{ option, purpose }} /> : <small>{inherited}</small>}
              </button>
            ))}
          </div>
        )}
      </div>
      {described && <Facts option={described} purpose={purpose} />}
      {flow && choices && <SettingsLink {...{ choices, purpose }} />}
    </div>
  );
}

/** A labelled picker for an ordinary form, which gets the model under `name`. It follows `saved` until it is edited. */
export function ModelField({ name, label, placeholder, purpose = "chat", saved = "" }) {
  const id = useId();
  const [typed, setTyped] = useState(null);
  if (typed === saved) setTyped(null);
  return (
    <>
      <label htmlFor={id}>{label}</label>
      <ModelPicker {...{ id, name, placeholder, purpose }} value={typed ?? saved} onText={setTyped} />
    </>
  );
}

/**
 * A chat model's price, context window and capabilities.
 * @param {{ option: ModelOption, purpose: string }} props
 */
function Facts({ option, purpose }) {
  if (option.problem) return <small className="error">{option.problem}</small>;
  if (purpose !== "chat") return null;
  if (Object.values(option.facts).every((fact) => fact === null))
    return <small>Price, context and capabilities unknown</small>;
  const { price, context, can, cannot, unknown } = describeFacts(option.facts);
  return (
    <span className="model-facts">
      {price && <small>{price}</small>}
      <span className="chips">
        {context && <span className="tag">{context}</span>}
        {[...can, ...cannot.map((word) => `no ${word}`)].map((word) => (
          <span key={word} className={can.includes(word) ? "tag can" : "tag"}>
            {word}
          </span>
        ))}
      </span>
      {unknown.length > 0 && <small>Unknown: {unknown.join(", ")}</small>}
    </span>
  );
}

/** The way to more models. */
function SettingsLink({ choices, purpose }) {
  const link = (text) => choices.may_connect && <Link to="/settings/models">{text}</Link>;
  if (choices.models.length) return choices.may_connect && <small className="manage">{link("Manage models")}</small>;
  return (
    <small>
      No {purpose === "chat" ? "" : `${purpose} `}model is connected.{" "}
      {link("Connect one in Settings") || "Ask an admin to connect one."}
    </small>
  );
}

/**
 * The server's models. They are fetched again when the list opens or Settings changes, and for an unlisted name.
 * @returns {ModelChoices | undefined}
 */
function useChoices(flow, purpose, name, isOpen) {
  const [choices, setChoices] = useState(() => lastChoices.get(flow + purpose));
  const typed = choices?.models.some((one) => one.name === name) ? "" : name.slice(0, 500);
  const catalog = draft.use((state) => state.catalog);
  const asked = useRef(null);
  useEffect(() => {
    if (!isOpen && asked.current?.typed === typed && asked.current.catalog === catalog) return;
    let isNeeded = true;
    const load = async () => {
      const url = apiUrl(
        `/api/${flow ? `editor/${flow}` : "settings"}/models?${new URLSearchParams({ typed, purpose })}`,
      );
      // Without an answer, the picker is a plain input.
      const answer = await fetch(url, { cache: "no-store" })
        .then((response) => response.ok && response.json())
        .catch(() => null);
      if (!answer || !isNeeded) return;
      asked.current = { typed, catalog };
      lastChoices.set(flow + purpose, answer);
      setChoices(answer);
    };
    const timer = setTimeout(load, asked.current && typed ? TYPING_PAUSE_MS : 0);
    return () => {
      isNeeded = false;
      clearTimeout(timer);
    };
  }, [flow, purpose, typed, isOpen, catalog]);
  return choices;
}
