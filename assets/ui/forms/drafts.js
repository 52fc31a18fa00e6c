import { useEffect, useRef, useState } from "react";
import { useStable } from "../hooks.js";

const TYPING_PAUSE_MS = 200;
const ECHOES = 20;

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
export function useFieldDraft(place, saved, commit) {
  const [text, setText] = useState(saved);
  const unsaved = useRef(null);
  const sent = useRef([]);
  const timer = useRef(0);
  const isTouched = useRef(false);
  const save = useStable(() => {
    clearTimeout(timer.current);
    if (unsaved.current === null) return;
    sent.current = [...sent.current.slice(-ECHOES), unsaved.current];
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
  // What is sent as a page closes may never arrive. So it is also put aside, and sent again by the next page, unless
  // someone else has changed the field meanwhile.
  const key = `unsaved ${location.pathname}${location.search} ${place}`;
  const putAside = useStable(() => {
    save();
    if (isTouched.current && text !== saved)
      sessionStorage.setItem(key, JSON.stringify([text, saved, ...sent.current]));
  });
  const takeUp = useStable(() => {
    const [typed, ...ours] = JSON.parse(sessionStorage.getItem(key) ?? "[]");
    sessionStorage.removeItem(key);
    if (typed !== saved && ours.includes(saved)) choose(typed);
  });
  useEffect(() => {
    takeUp();
    window.addEventListener("beforeunload", putAside, { capture: true }); // before Reflex closes its socket
    return () => {
      window.removeEventListener("beforeunload", putAside, { capture: true });
      save();
    };
  }, [takeUp, putAside, save]);
  return { text, hold, type, choose, save };
}
