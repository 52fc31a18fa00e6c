/** Says whose files the references below it stand for. */
import { use, useMemo } from "react";
import { ScopeContext } from "./lookup.js";

/** Its children show the files of `run` or `dataset`. With `uploads`, for what is still to be sent, also one's own. */
export function FileScope({ run = undefined, dataset = "", uploads = false, children }) {
  const outer = use(ScopeContext).run;
  const scope = useMemo(() => ({ run: run ?? outer, dataset, uploads }), [run, outer, dataset, uploads]);
  return <ScopeContext value={scope}>{children}</ScopeContext>;
}
