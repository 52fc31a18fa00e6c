/** Why a typed text is not saved, with what can be done about it. `stored` is what the draft has instead. */
export function Refusal({ id, typed, stored }) {
  const choice = (label, onClick) => (
    <button type="button" className="button small nodrag" onClick={onClick}>
      {label}
    </button>
  );
  return (
    <div className="refusal">
      <small id={id} role="alert">
        Not saved. {typed.refusal}
      </small>
      {typed.isConflict && <output className="preview nowheel">{stored || "(empty)"}</output>}
      <div className="chips">
        {typed.isConflict && choice("Keep mine", typed.overwrite)}
        {choice(typed.isConflict ? "Use theirs" : "Discard", typed.discard)}
      </div>
    </div>
  );
}
