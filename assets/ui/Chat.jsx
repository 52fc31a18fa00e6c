import { ArrowUp } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { afterEdits } from "./editor/actions.js";
import { useRunPart } from "./run/store.js";
import { Prose } from "./Value.jsx";

const WORDS = { paused: "Waiting for a decision.", cancelled: "Stopped.", running: "Working…" };

export function Reply({ exchange: { run: id, status, answer } }) {
  const streamed = useRunPart((run) => {
    if (run.id !== id || status !== "running") return "";
    return [...run.live].map((path) => run.steps.get(path).text).findLast(Boolean) ?? "";
  });
  if (status === "failed") return <p className="callout error">{answer}</p>;
  if (status === "completed" || streamed) return <Prose text={answer || streamed} />;
  return <p className="muted">{WORDS[status]}</p>;
}

export function Composer({ isRefused, onSend }) {
  const [text, setText] = useState("");
  const sent = useRef("");
  useEffect(() => {
    if (isRefused) setText((typed) => typed || sent.current); // a message that was refused is not lost
  }, [isRefused]);
  const send = (event) => {
    event.preventDefault();
    if (!text.trim()) return;
    sent.current = text;
    afterEdits(() => {
      onSend(text);
      setText((typed) => (typed.startsWith(text) ? typed.slice(text.length) : typed));
    });
  };
  const onKeyDown = (event) =>
    event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing && send(event);
  return (
    <form className="composer" onSubmit={send}>
      <textarea
        aria-label="Message"
        placeholder="Write a message"
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={onKeyDown}
      />
      <button type="submit" className="button primary square" aria-label="Send" disabled={!text.trim()}>
        <ArrowUp size={16} aria-hidden="true" />
      </button>
    </form>
  );
}
