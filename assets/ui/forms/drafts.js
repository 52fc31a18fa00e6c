import { useState } from "react";

/** Text that outlives a reload, a restart and "Decide later". Without a key, it is plain state. */
export function useKeptDraft(key) {
  const [draft, setDraft] = useState(() => (key ? sessionStorage.getItem(key) : null));
  const keep = (text) => {
    setDraft(text);
    try {
      if (key && text === null) sessionStorage.removeItem(key);
      else if (key) sessionStorage.setItem(key, text);
    } catch {
      // Too large to keep. It is still on screen.
    }
  };
  return [draft, keep];
}
