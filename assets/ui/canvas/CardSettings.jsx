/** The parts of a card that show how its node is set up. */
/** @import { CardView } from "#server" */
import { Lock } from "lucide-react";
import { Icon } from "../KindIcon.jsx";
import { useCanvas } from "./context.js";

const EXPRESSION = /\{\{\s*(.*?)\s*\}\}/;

/**
 * A card's facts, such as its model or its approvers, and then its children. The two share a line if they fit.
 * @param {{ card: CardView, children: React.ReactNode }} props
 */
export function WithFacts({ card, children }) {
  const { defaultModel } = useCanvas();
  const model = card.model === "" ? defaultModel : card.model;
  if (!model && !card.facts) return children;
  return (
    <div className="card-body">
      <p className="card-facts">
        {model && (
          <Fact icon="sparkles" title={card.model || `${model}, the default model`} text={model.split("/").at(-1)} />
        )}
        {card.facts?.map(({ icon, text }) => (
          <Fact key={`${icon} ${text}`} icon={icon} text={text} title={text} />
        ))}
      </p>
      {children}
    </div>
  );
}

function Fact({ icon, text, title }) {
  return (
    <span title={title}>
      {icon && <Icon name={icon} size={12} />}
      <TemplateText text={text} />
    </span>
  );
}

/**
 * The start of a node's main field, such as its prompt or its query.
 * @param {{ card: CardView }} props
 */
export function Summary({ card: { summary, isCode } }) {
  if (!summary) return null;
  return (
    <p className={isCode ? "card-text summary code" : "card-text summary"} title={summary}>
      {isCode ? summary : <TemplateText text={summary} />}
    </p>
  );
}

/** A template, with each expression highlighted in place of its braces. */
function TemplateText({ text }) {
  return [...text.split(EXPRESSION).entries()].map(([position, part]) =>
    position % 2 ? <var key={position}>{part}</var> : part,
  );
}

/** The lock on a tool whose calls need approval. */
export function GateLock({ terms, size = 11 }) {
  return (
    <span className="gate-lock" role="img" aria-label={terms} title={terms}>
      <Lock size={size} strokeWidth={2.5} aria-hidden="true" />
    </span>
  );
}

/** The terms on which an agent may call a tool, if that needs approval. */
export const gateOf = (card, tool) => card.gates?.find(([name]) => name === tool)?.[1];
