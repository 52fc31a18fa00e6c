/** A checkbox whose state is on the server. */
import { useEffect, useState } from "react";

const ANSWER_MS = 5000;

/** Shows a click at once. `checked` counts again when it changes, or if it has not after a while. */
export function Checkbox({ checked, onToggle, ...others }) {
  const [click, setClick] = useState(null);
  if (click && click.from !== checked) setClick(null);
  useEffect(() => {
    const timer = click && setTimeout(() => setClick(null), ANSWER_MS);
    return () => clearTimeout(timer);
  }, [click]);
  const change = ({ target }) => {
    setClick({ from: checked, to: target.checked });
    onToggle();
  };
  return <input type="checkbox" className="checkbox" checked={click?.to ?? checked} onChange={change} {...others} />;
}
