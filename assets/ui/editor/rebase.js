const WHOLE = ["switch", "choice", "name", "number", "cell", "model"]; // two of these cannot be blended

/** What a view has in the field or the note that an edit is for, or undefined if that is gone. */
export function storedText({ forms, picture }, { action, content: { id, node, path } }) {
  if (action === "note") return picture.notes.find((note) => note.id === id)?.text;
  if (!forms[node]) return undefined;
  const { inputs = [], rows = [] } = forms[node].find(({ name }) => name === path[0]) ?? {};
  const inRows = rows.flatMap((row) => row.inputs.map((input) => ({ ...input, path: input.path.with(1, row.key) })));
  return [...inputs, ...inRows].find((input) => input.path.join() === path.join())?.text ?? "";
}

/** A text that was typed over `was`, with the change from that to `now` made in it. Where the two overlap, it wins. */
export function rebased({ text, control }, was, now) {
  if (WHOLE.includes(control) || text === now) return text;
  const [typed, other] = [difference(was, text), difference(was, now)];
  if (typed.start < other.end && other.start < typed.end) return text;
  const [first, second] = other.end <= typed.start ? [other, typed] : [typed, other];
  return (
    was.slice(0, first.start) + first.text + was.slice(first.end, second.start) + second.text + was.slice(second.end)
  );
}

/** React would set the whole value, and the cursor would jump to its end. */
export function rebaseFocusedBox(old, text) {
  const { start, end, text: part } = difference(old, text);
  if (old !== text && document.activeElement?.value === old) document.activeElement.setRangeText?.(part, start, end);
}

/** The one stretch of `old` that has to be replaced to give `fresh`. */
function difference(old, fresh) {
  const shortest = Math.min(old.length, fresh.length);
  let [start, tail] = [0, 0];
  while (start < shortest && old[start] === fresh[start]) start += 1;
  while (start + tail < shortest && old.at(-1 - tail) === fresh.at(-1 - tail)) tail += 1;
  return { start, end: old.length - tail, text: fresh.slice(start, fresh.length - tail) };
}
