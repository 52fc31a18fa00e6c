/** A text input that saves only what is finished. */
import { useState } from "react";
import { useStableCallback } from "../hooks.js";

/**
 * An input for one part of the field that `draft` edits. It reports its text on blur or Enter, or when the field must
 * be saved. If that is not accepted, the old text returns.
 */
export function CommitOnBlurInput({ label, placeholder = label, text, draft, onText }) {
  const [typed, setTyped] = useState(null);
  const commit = useStableCallback(() => {
    if (typed !== null) onText(typed.trim());
    setTyped(null);
  });
  const finish = draft.finish ?? commit; // a dialog's field is not part of the flow's draft, and holds nothing back
  return (
    <input
      aria-label={label}
      placeholder={placeholder}
      spellCheck={false}
      value={typed ?? text}
      onChange={({ target }) => {
        setTyped(target.value);
        draft.holdPart?.(commit);
      }}
      onBlur={finish}
      onKeyDown={({ key, nativeEvent }) => key === "Enter" && !nativeEvent.isComposing && finish()}
    />
  );
}
