import { Value } from "../Value.jsx";

/** What a model thought before it answered, folded away. */
export function Reasoning({ text }) {
  if (!text) return null;
  return (
    <details className="reasoning">
      <summary>Reasoning</summary>
      <Value value={text} />
    </details>
  );
}
