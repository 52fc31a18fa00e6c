import { apiUrl } from "../api.js";

const PATIENCE_MS = 15_000; // a connection can die with neither end being told
const WORTH_RETRYING = [401, 429, 502, 503, 504];
const KEPT_ALIVE = 15_000; // characters; a browser finishes only a small request after its tab has closed
const UNEXPLAINED = "Something went wrong in Wayline. The terminal that runs it has the details.";

/** Calls one of the editor's routes. Gives `{ value }`, `{ refusal, status }`, or null if it should be tried again. */
export async function request(flow, path, content) {
  const body = content && JSON.stringify(content);
  const headers = { "Content-Type": "application/json" };
  const sending = body ? { method: "POST", headers, body, keepalive: body.length < KEPT_ALIVE } : {};
  const signal = AbortSignal.timeout(PATIENCE_MS + (body?.length ?? 0) / 50);
  try {
    const response = await fetch(apiUrl(`/api/editor/${flow}/${path}`), { ...sending, signal });
    if (response.ok) return { value: await response.json() };
    if (WORTH_RETRYING.includes(response.status)) return null;
    const { detail = UNEXPLAINED } = await response.json().catch(() => ({}));
    return { refusal: detail, status: response.status };
  } catch {
    return null;
  }
}
