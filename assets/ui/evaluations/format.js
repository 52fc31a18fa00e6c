/** Formatting an evaluation's figures. */

/** A mean or a bound: a percentage for a yes-or-no score, and else a number from 0 to 1. */
export const formatScore = (value, isBinary) => (isBinary ? `${(value * 100).toFixed(1)}%` : value.toFixed(3));

export const formatCost = (cost) => `$${cost.toFixed(cost > 0 && cost < 0.01 ? 5 : 2)}`;

export const countRows = (count) => `${count.toLocaleString()} ${count === 1 ? "row" : "rows"}`;

/** A label of the confusion matrix, which may be empty. */
export const formatLabel = (label) => label || "(empty)";

/** A text that begins with a variant's name. That of a file or a model keeps its spelling. */
export const capitalized = (text) => text.replace(/^version /, "Version ");
