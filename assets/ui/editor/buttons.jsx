import { apiUrl } from "../api.js";
import { afterEdits, post } from "./actions.js";
import { draft } from "./draft.js";

export function EditButton({ action, content, ...props }) {
  return <button type="button" {...props} onClick={() => post(action, content)} />;
}

/** A button for an action that depends on the draft. `onReady` is given the version that it means. */
export function DraftButton({ keeps, onReady, ...props }) {
  return <button type="button" {...props} onClick={() => afterEdits(onReady, { keeps })} />;
}

/** Downloads the draft in one of its forms. */
export function ExportButton({ form, ...props }) {
  return <DraftButton {...props} keeps onReady={(version) => download(`export?as=${form}&version=${version}`)} />;
}

/** Downloads from one of the open flow's routes. */
export function download(path) {
  const href = apiUrl(`/api/flows/${draft.get().flow}/${path}`);
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}
