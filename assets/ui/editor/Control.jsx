/** The input elements of the inspector's fields. */
/** @import { Input } from "#server" */
import { CodeInput } from "../forms/CodeInput.jsx";
import { GateInput } from "../forms/GateInput.jsx";
import { ModelPicker } from "../forms/ModelPicker.jsx";
import { PairsInput } from "../forms/PairsInput.jsx";
import { SchemaInput } from "../forms/SchemaInput.jsx";
import { TemplateInput } from "../forms/TemplateInput.jsx";

const SAVED_ON_BLUR = ["name", "number", "cell"]; // half a name could be another's, and half a number is another

/**
 * The input element for a field's type of control.
 * @param {{ input: Input } & Record<string, any>} props
 */
export function Control({ control, input, names, filters, models, choices, missing, isQuery, draft, props }) {
  const typed = ({ target }) => draft.type(target.value);
  const isCode = isQuery || ["json", "expression"].includes(control);
  const className = [input.is_tall && "tall", isCode && "code"].filter(Boolean).join(" ");
  if (control === "pairs") {
    const offered = input.is_template ? { names, filters } : { names: [] };
    return <PairsInput text={draft.text} label={input.label} {...offered} missing={missing} draft={draft} />;
  }
  if (control === "code") return <CodeInput {...props} onText={draft.type} />;
  if (input.is_template || control === "expression") {
    return (
      <TemplateInput
        {...props}
        className={className}
        names={names}
        filters={filters}
        isBare={control === "expression"}
        onText={draft.type}
      />
    );
  }
  if (SAVED_ON_BLUR.includes(control)) {
    return (
      <input
        {...props}
        spellCheck={false}
        inputMode={control === "number" ? "decimal" : undefined}
        onChange={({ target }) => draft.hold(target.value)}
        onKeyDown={({ key }) => key === "Enter" && draft.finish()}
      />
    );
  }
  switch (control) {
    case "names":
      return <NamesInput props={props} choices={choices} draft={draft} />;
    case "schema":
      return (
        <SchemaInput id={props.id} text={draft.text} takesFiles={input.path[0] !== "output_schema"} draft={draft} />
      );
    case "gate":
      return <GateInput id={props.id} draft={draft} />;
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
          {[...new Set([...choices, draft.text])].map((choice) => (
            <option key={choice} value={choice}>
              {choice || "Choose…"}
            </option>
          ))}
        </select>
      );
    case "lines":
    case "json":
      return <textarea {...props} className={className} spellCheck={!isCode} onChange={typed} />;
    case "model": {
      const offered = input.is_reranker ? { flow: models.flow, purpose: "reranking" } : models;
      return <ModelPicker {...props} {...offered} onText={draft.type} onPick={draft.choose} />;
    }
    default:
      return <input {...props} onChange={typed} />;
  }
}

/** A comma-separated list of names, with a toggle for each known one. */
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
