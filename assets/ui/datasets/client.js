/** The HTTP client for datasets. */
import { useCallback, useEffect, useRef, useState } from "react";
import { apiUrl } from "../api.js";
import { parseExactly } from "../json.js";

const MAX_TABLE_BYTES = 10_000_000;

/** Calls a route, with a JSON value or a file as the body. A failure throws an Error with a message for the user. */
export async function call(method, path, body = undefined) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const content = isJson ? { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : { body };
  const response = await fetch(apiUrl(`/api${path}`), { method, ...content }).catch(() => null);
  if (!response) throw new Error("Wayline cannot be reached. Try again when it is back.");
  if (response.ok) return parseExactly((await response.text()) || "null");
  const { detail = "Something went wrong in Wayline. Try again." } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { status: response.status });
}

/** Sends a table to a route. One byte past the limit is enough to be refused. */
export const sendTable = (path, file, params = {}) =>
  call("POST", `${path}?${new URLSearchParams({ ...params, file: file.name })}`, file.slice(0, MAX_TABLE_BYTES + 1));

/** What a route answers. It is read again when `revision` changes, and by `reload`. An overtaken answer is dropped. */
export function useResource(path, revision = 0) {
  const [state, setState] = useState({ value: null, error: null });
  const latest = useRef({ path, asked: 0, shown: 0 });
  latest.current.path = path;
  const reload = useCallback(async () => {
    const number = ++latest.current.asked;
    const answer = await call("GET", latest.current.path).then(
      (value) => ({ value, error: null }),
      (error) => ({ error }),
    );
    if (number < latest.current.shown) return;
    latest.current.shown = number;
    setState((old) => ({ ...old, ...answer }));
  }, []);
  useEffect(() => void reload(), [path, revision, reload]);
  return { ...state, reload };
}

/** Runs one action at a time, so that a double click does it once, and keeps the message of its failure. */
export function useAction() {
  const [state, setState] = useState({ isBusy: false, error: "" });
  const isRunning = useRef(false);
  const perform = async (action) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true, error: "" });
    let error = "";
    try {
      await action();
    } catch (failure) {
      error = failure.message;
    }
    isRunning.current = false;
    setState({ isBusy: false, error });
  };
  return { ...state, perform };
}
