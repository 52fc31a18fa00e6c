import Markdown from "react-markdown";
import remarkGfm from "remark-gfm";

const LONGEST_MARKDOWN = 50_000;
const LONGEST_SHOWN = 200_000;

// react-markdown shows HTML as text. An image would be a request to an address that a model chose.
const SAFE = {
  img: ({ alt, src }) => <code>{`![${alt ?? ""}](${src ?? ""})`}</code>,
  a: ({ href, children }) => (
    <>
      <a href={href} target="_blank" rel="noreferrer noopener">
        {children}
      </a>
      {href && !href.endsWith(String(children)) && <small> ({href})</small>}
    </>
  ),
};

export function Prose({ text }) {
  if (text.length > LONGEST_MARKDOWN) return <pre className="value">{text}</pre>;
  return (
    <div className="prose">
      <Markdown remarkPlugins={[remarkGfm]} components={SAFE}>
        {text}
      </Markdown>
    </div>
  );
}

/** Exactly what a step was given or made. */
export function Value({ value }) {
  const isText = typeof value === "string";
  const text = isText ? value : JSON.stringify(value ?? null, null, 2);
  if (text === "") return <p className="muted">Empty text</p>;
  return (
    <pre className={isText ? "value" : "value code"}>
      {text.slice(0, LONGEST_SHOWN)}
      {text.length > LONGEST_SHOWN && `\n… and ${(text.length - LONGEST_SHOWN).toLocaleString()} more characters`}
    </pre>
  );
}

/** JSON.parse, except that a whole number too big for JavaScript keeps its digits. */
export function parseExactly(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_key, value, { source }) => (isRounded(value) ? JSON.rawJSON(source) : value));
}
