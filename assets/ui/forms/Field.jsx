import { useId, useState } from "react";
import { post } from "../outbox.jsx";
import { useFieldDraft } from "./drafts.js";
import { PairsInput } from "./PairsInput.jsx";
import { SchemaInput } from "./SchemaInput.jsx";
import { TemplateInput } from "./TemplateInput.jsx";

const OWN_NAMES = {
  output: ["output"],
  fallback: ["error"],
  evaluation_template: ["query", "answer"],
  sample: ["results", "revision"],
  until: ["output", "round"],
};

/** One control of the inspector. It holds the text while someone types, and saves when they pause. */
export function Field({ input, node, names, models, refusals }) {
  const id = useId();
  // A template that was switched to JSON stays so while its text is on the way to being an object.
  const [chosen, setChosen] = useState(null);
  const control = chosen ?? input.control;
  const plain = input.is_template ? "template" : input.control;
  const draft = useFieldDraft(input.text, (text) => post("field", { node, path: input.path, control, text }));
  const refusal = refusals[input.path.join(".")];
  const props = {
    id,
    value: draft.text,
    placeholder:
      input.placeholder || (input.path.length > 1 && (input.path.length > 2 || control === "name") ? input.label : ""),
    "aria-invalid": Boolean(refusal),
    "aria-describedby": `${id}-help`,
    onBlur: draft.save,
  };
  const switchTo = (next) => {
    setChosen(next);
    if (draft.text && input.is_template) post("field", { node, path: input.path, control: next, text: draft.text });
  };
  return (
    <div className="field" data-control={control} title={input.path.length > 1 ? input.help : undefined}>
      <div className="field-head">
        <label htmlFor={id}>{input.label}</label>
        {input.takes_json && (
          <button
            type="button"
            aria-pressed={control === "json"}
            title={
              input.is_template
                ? "Write an object, a list or a number, with templates in its strings"
                : "Write the JSON Schema itself"
            }
            onClick={() => switchTo(control === "json" ? plain : "json")}
          >
            JSON
          </button>
        )}
      </div>
      <Control {...{ control, input, names, models, draft, props }} />
      <small id={`${id}-help`} className={refusal ? "refusal" : "help"} role={refusal ? "alert" : undefined}>
        {refusal ? `Not saved. ${refusal}` : input.help}
      </small>
      {input.preview && (
        <output className="preview">
          <small>With the last run’s values</small>
          {input.preview}
        </output>
      )}
    </div>
  );
}

function Control({ control, input, names, models, draft, props }) {
  const typed = ({ target }) => draft.type(target.value);
  const className = [input.is_tall && "tall", ["json", "expression"].includes(control) && "code"]
    .filter(Boolean)
    .join(" ");
  const inReach = [...(OWN_NAMES[input.path[0]] ?? []), ...names];
  if (control === "pairs")
    return <PairsInput text={draft.text} label={input.label} names={input.is_template ? names : []} draft={draft} />;
  if (input.is_template || control === "expression") {
    return (
      <TemplateInput
        {...props}
        className={className}
        names={inReach}
        isBare={control === "expression"}
        onText={draft.type}
      />
    );
  }
  switch (control) {
    case "names":
      return <NamesInput props={props} choices={input.choices} draft={draft} />;
    case "schema":
      return <SchemaInput id={props.id} text={draft.text} draft={draft} />;
    case "switch":
      return (
        <input
          id={props.id}
          type="checkbox"
          checked={draft.text === "true"}
          onChange={({ target }) => draft.choose(String(target.checked))}
        />
      );
    case "choice":
      return (
        <select {...props} onChange={({ target }) => draft.choose(target.value)}>
          {[...new Set([...input.choices, draft.text])].map((choice) => (
            <option key={choice} value={choice}>
              {choice || "Choose…"}
            </option>
          ))}
        </select>
      );
    case "lines":
    case "json":
      return <textarea {...props} className={className} spellCheck={control === "lines"} onChange={typed} />;
    case "name": // half a name could be another's, so it is saved only when it is finished
      return (
        <input
          {...props}
          spellCheck={false}
          onChange={({ target }) => draft.hold(target.value)}
          onKeyDown={({ key }) => key === "Enter" && draft.save()}
        />
      );
    case "model":
      return (
        <>
          <input {...props} placeholder="The default" list={`${props.id}-list`} spellCheck={false} onChange={typed} />
          <datalist id={`${props.id}-list`}>
            {models.map((model) => (
              <option key={model}>{model}</option>
            ))}
          </datalist>
        </>
      );
    default:
      return <input {...props} inputMode={control === "number" ? "decimal" : undefined} onChange={typed} />;
  }
}

/** Names with commas between. Those that are known can be switched on and off. */
function NamesInput({ props, choices, draft }) {
  const chosen = draft.text
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
  const toggle = (name) => (chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);
  return (
    <>
      <input {...props} spellCheck={false} onChange={({ target }) => draft.type(target.value)} />
      <div className="chips">
        {choices.map((name) => (
          <button
            key={name}
            type="button"
            className="tag"
            aria-pressed={chosen.includes(name)}
            onClick={() => draft.choose(toggle(name).join(", "))}
          >
            {name}
          </button>
        ))}
      </div>
    </>
  );
}
