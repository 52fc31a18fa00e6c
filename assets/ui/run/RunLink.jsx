import { Link } from "react-router";
import { useParam } from "../address.js";

/** A link between a run's page and the editor. It keeps the open sub-flow, the selected node and the chosen step. */
export function RunLink({ path, run, ...props }) {
  const params = { run, in: useParam("in"), node: useParam("node"), step: useParam("step") };
  const search = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return <Link to={{ pathname: path, search }} {...props} />;
}
