import { useEffect, useRef, useState } from "react";
import { useStable } from "../hooks.js";

const TYPING_PAUSE_MS = 200;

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

/** The text of an inspector's field. `saved` is what the server has, and `commit` sends it more. */
export function useFieldDraft(saved, commit) {
  const [text, setText] = useState(saved);
  const unsaved = useRef(null);
  const timer = useRef(0);
  const isTouched = useRef(false);
  const save = useStable(() => {
    clearTimeout(timer.current);
    if (unsaved.current === null) return;
    commit(unsaved.current);
    unsaved.current = null;
  });
  useEffect(() => {
    // Once someone has typed here, what comes back from the server is only an echo, and a late one.
    if (!isTouched.current) setText(saved);
  }, [saved]);
  const hold = (next) => {
    isTouched.current = true;
    unsaved.current = next;
    setText(next);
  };
  const type = (next) => {
    hold(next);
    clearTimeout(timer.current);
    timer.current = setTimeout(save, TYPING_PAUSE_MS);
  };
  const choose = (next) => {
    hold(next);
    save();
  };
  useEffect(() => {
    window.addEventListener("beforeunload", save);
    return () => {
      window.removeEventListener("beforeunload", save);
      save();
    };
  }, [save]);

  return { text, hold, type, choose, save };
}
