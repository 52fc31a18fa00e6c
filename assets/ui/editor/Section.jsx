/** The sections of the inspector's form. */
/** @import { Section as SectionView } from "#server" */
import { ArrowUp, Plus, X } from "lucide-react";
import { useLayoutEffect, useRef } from "react";
import { newKey, submitEdit } from "./actions.js";
import { Field } from "./Field.jsx";
import { Operations } from "./Operations.jsx";
import { usePending } from "./optimistic.js";

/**
 * One field of a kind: a single input, the inputs of an object, or rows of them.
 * @param {{ section: SectionView, blank: SectionView } & Record<string, any>} props
 */
export function Section({ section, blank, ...context }) {
  if (context.subject.kind === "api" && section.name === "operations") {
    return <Operations subject={context.subject} hints={context.hints} />;
  }
  const fields = (section.inputs ?? []).map((input) => (
    <Field key={input.path.join()} input={input} isNew={context.subject.isNew} isMain={blank?.is_main} {...context} />
  ));
  if (!section.title) return fields;
  return (
    <fieldset>
      <legend>{section.title}</legend>
      <small>{section.help}</small>
      {section.row_name ? <Rows section={section} blank={blank} {...context} /> : <div className="grid">{fields}</div>}
    </fieldset>
  );
}

/**
 * The rows of a list field. A new row shows before it is saved, so that typing can go on in it.
 * @param {{ section: SectionView, blank: SectionView } & Record<string, any>} props
 */
function Rows({ section, blank, ...context }) {
  const node = context.subject.key;
  const pending = usePending("rows").filter(({ content }) => content.node === node && content.path[0] === section.name);
  const stored = section.rows ?? [];
  const added = pending
    .filter(({ key }) => key && !stored.some((row) => row.key === key))
    .map(({ key }) => ({ key, inputs: blank.new_row, isNew: true }));
  const isRemoved = (row) => pending.some(({ content }) => content.action === "remove" && content.row === row.key);
  const change = (action, row, more) => submitEdit("rows", { node, path: [section.name], action, row }, more);
  return (
    <>
      {[...stored, ...added]
        .filter((row) => !isRemoved(row))
        .map((row, index) => (
          <Row
            key={row.key}
            row={row}
            name={`${section.row_name} ${index + 1}`}
            onRemove={() => change("remove", row.key)}
            onMoveUp={index ? () => change("up", row.key) : undefined}
            {...context}
          />
        ))}
      <button type="button" className="button small" onClick={() => change("add", undefined, { key: newKey() })}>
        <Plus size={16} aria-hidden="true" />
        Add {section.row_name}
      </button>
    </>
  );
}

/** One item of a list field, with buttons to remove it and move it up. */
function Row({ row, name, onRemove, onMoveUp, ...context }) {
  const element = useRef(null);
  useLayoutEffect(() => {
    if (row.isNew) element.current.querySelector("input, textarea, select")?.focus();
  }, [row.isNew]);
  const button = (label, Icon, onClick) => (
    <button
      type="button"
      className="button quiet square"
      aria-label={label}
      title={label}
      disabled={!onClick}
      onClick={onClick}
    >
      <Icon size={16} aria-hidden="true" />
    </button>
  );
  return (
    <fieldset ref={element} className="row" aria-label={name}>
      <div className="grid">
        {row.inputs.map((input) => {
          const path = input.path.with(1, row.key);
          return <Field key={path.join()} input={{ ...input, path }} isNew={row.isNew} {...context} />;
        })}
      </div>
      <div>
        {button(`Remove ${name}`, X, onRemove)}
        {button(`Move ${name} up`, ArrowUp, onMoveUp)}
      </div>
    </fieldset>
  );
}
