/** The control for a tool's `approval`, which is a switch or an object of rules. */
import { isObject } from "../files/references.js";
import { parseVerbatim } from "../json.js";
import { CommitOnBlurInput } from "./CommitOnBlurInput.jsx";

/** A switch, and the commonest rules while it is on. Rules that it has no input for are kept. */
export function GateInput({ id, draft }) {
  const gate = parseVerbatim(draft.text || "false");
  const rules = isObject(gate) ? gate : {};
  const write = (change) => {
    const next = JSON.stringify({ ...rules, ...change }, null, 2);
    draft.choose(next === "{}" ? "true" : next);
  };
  const rule = (name, label, placeholder, read) => (
    <div>
      <small aria-hidden="true">{label}</small>
      <CommitOnBlurInput
        {...{ label, placeholder, draft }}
        text={[rules[name] ?? []].flat().join(", ")}
        onText={(text) => write({ [name]: text ? read(text) : undefined })}
      />
    </div>
  );
  return (
    <>
      <input
        id={id}
        type="checkbox"
        checked={Boolean(gate)}
        onChange={({ target }) => draft.choose(String(target.checked))}
      />
      {Boolean(gate) && (
        <div className="gate-rules">
          {rule("when", "Only when", "args.amount > 100", String)}
          {rule("approvers", "Approvers", "Anyone", (text) => (text.includes("{") ? [text] : text.split(/\s*,\s*/)))}
          {rule("quorum", "Quorum", "1", (text) => (/^\d+$/.test(text) ? Number(text) : text))}
        </div>
      )}
    </>
  );
}
