/** Saving the edits of a dataset's rows. */
import { useRef, useState } from "react";
import { call } from "./client.js";

/** Sends edits one after another, and shows a cell's new value until the rows have been read again. */
export function useEdits(id, reload) {
  const [pending, setPending] = useState([]);
  const queue = useRef(Promise.resolve());
  const written = useRef(new Map()); // by row: the revision of this tab's last write, which is no conflict
  const since = (row, revision) => Math.max(revision, written.current.get(row.id) ?? 0);

  /** Calls one of the dataset's routes after all earlier ones. `request` gives its method, path and body. */
  const send = (request, onAnswer = (_answer) => {}) => {
    const sent = queue.current.then(async () => {
      const [method, path, body] = request();
      onAnswer(await call(method, `/datasets/${id}${path}`, body));
    });
    queue.current = sent.catch(() => {});
    return sent.finally(reload);
  };
  const setCell = (edit) => {
    const { row, column, value, revision } = edit;
    setPending((old) => [...old, edit]);
    return send(
      () => ["PATCH", `/rows/${row.id}`, { cells: { [column]: value }, revision: since(row, revision) }],
      (dataset) => written.current.set(row.id, dataset.revision),
    ).finally(() => setPending((old) => old.filter((other) => other !== edit)));
  };
  const withPending = (row) => {
    const own = pending.filter((edit) => edit.row.id === row.id).map(({ column, value }) => [column, value]);
    return own.length ? { ...row, cells: { ...row.cells, ...Object.fromEntries(own) } } : row;
  };
  return {
    isSaving: pending.length > 0,
    withPending,
    setCell,
    removeRow: (row, revision) => send(() => ["DELETE", `/rows/${row.id}?revision=${since(row, revision)}`]),
    change: (method, path, body = undefined, onAnswer = undefined) => send(() => [method, path, body], onAnswer),
  };
}
