/** The palette's items: kinds, tools, saved flows and saved connections. */

/** Whether an item is a saved connection, which is added as a node that is set to it. */
export const isConnection = (item) => Boolean(item.fields);

/** What tells an item, or the edit that adds it, from the others. */
export const itemKey = ({ kind, name, fields }) => JSON.stringify([kind, name, fields]);

/** An item's name where it has no heading or second line, such as "SQL with orders". */
export const itemLabel = (item) => (isConnection(item) ? `${item.card.kindTitle} with ${item.title}` : item.title);

/** The edit that adds an item at a spot, or in the place of the unconverted node that the spot `replaces`. */
export const addition = ({ kind, name, fields }, spot) =>
  spot.replaces
    ? { op: "replace", id: spot.replaces, by: { kind, name, fields } }
    : { op: "add", kind, name, fields, spot };

/** The items that have every word of a query, best first: by their names, and then by what is said of them. */
export function searchItems(items, query) {
  const wanted = query.trim().toLowerCase();
  const has = (...texts) => wanted.split(/\s+/).every((word) => texts.join(" ").toLowerCase().includes(word));
  const tests = [
    ({ title }) => title.toLowerCase() === wanted,
    (item) => has(item.title, item.name || isConnection(item) ? "" : item.kind),
    (item) => has(item.title, item.line, isConnection(item) ? item.group : item.about),
  ];
  return [...new Set(tests.flatMap((test) => items.filter(test)))];
}
