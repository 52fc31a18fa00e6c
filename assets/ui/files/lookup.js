/** Asks the server what a reference really opens, since anyone may have written its name, type and size. */
import { createContext, use, useEffect, useState } from "react";
import { apiUrl } from "../api.js";

const IDS_PER_REQUEST = 100;
const RETRY_MS = 3000;

/** Where references are looked up: among the files of a `run` or a `dataset`, and then perhaps among one's own `uploads`. */
export const ScopeContext = createContext({ run: "", dataset: "", uploads: false });

const found = new Map(); // by run and id. A run's file never changes, whereas an upload expires.
const batches = new Map(); // by scope: the ids that are about to be asked for

const queryOf = ({ run, dataset, uploads }) => String(new URLSearchParams({ run, dataset, uploads }));

/** Gives the stored file, or null if the id opens nothing. Look-ups of the same moment share a request. */
function lookUp(query, id) {
  let batch = batches.get(query);
  if (!batch || batch.ids.size >= IDS_PER_REQUEST) {
    const ids = new Set();
    const answer = Promise.resolve().then(async () => {
      batches.delete(query);
      const response = await fetch(apiUrl(`/api/file-details?${query}&ids=${[...ids].join(",")}`));
      if (!response.ok) throw new Error(response.statusText);
      return response.json();
    });
    batch = { ids, answer };
    batches.set(query, batch);
  }
  batch.ids.add(id);
  return batch.answer.then((files) => (files[id] ? { ...files[id], url: apiUrl(files[id].path) } : null));
}

/** The stored file for each id: undefined until the server has answered, and null if the id opens nothing. */
export function useStoredFiles(ids) {
  const scope = use(ScopeContext);
  const run = scope.dataset || scope.run;
  const query = queryOf(scope);
  const wanted = ids.join(",");
  const [answers, setAnswers] = useState(new Map());
  useEffect(() => {
    let timer = 0;
    let isCurrent = true;
    const ask = async () => {
      try {
        const unknown = wanted.split(",").filter((id) => !found.has(`${run} ${id}`));
        const files = await Promise.all(unknown.map((id) => lookUp(query, id)));
        for (const file of files) if (file && !file.is_upload) found.set(`${run} ${file.$file}`, file);
        if (isCurrent) setAnswers(new Map(unknown.map((id, at) => [`${query} ${id}`, files[at]])));
      } catch {
        if (isCurrent) timer = setTimeout(ask, RETRY_MS);
      }
    };
    if (wanted) ask();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [run, query, wanted]);
  return ids.map((id) => found.get(`${run} ${id}`) ?? answers.get(`${query} ${id}`));
}
