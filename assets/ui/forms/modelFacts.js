/** What is known of a model, in words. */
/** @import { ModelFacts } from "#server" */

const CAPABILITIES = {
  tools: "tools",
  images: "images",
  structured_output: "structured output",
  reasoning: "reasoning",
};

const dollars = (amount) =>
  `$${amount.toLocaleString("en", { minimumFractionDigits: Number.isInteger(amount) ? 0 : 2, maximumFractionDigits: 4 })}`;
const compact = (count) => count.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * A model's `price` and `context` if they are known, what it `can` and `cannot` do, and the facts that are `unknown`.
 * @param {ModelFacts} facts
 */
export function describeFacts(facts) {
  const { input_price: input, output_price: output, context_window: window } = facts;
  const hasPrice = input !== null && output !== null;
  const capabilities = (value) =>
    Object.entries(CAPABILITIES).flatMap(([key, word]) => (facts[key] === value ? [word] : []));
  return {
    price: hasPrice ? `${dollars(input)} in, ${dollars(output)} out per 1M tokens` : "",
    context: window ? `${compact(window)} context` : "",
    can: capabilities(true),
    cannot: capabilities(false),
    unknown: [!hasPrice && "price", !window && "context", ...capabilities(null)].filter(Boolean),
  };
}
