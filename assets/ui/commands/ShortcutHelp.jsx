/** The list of keyboard shortcuts. */
import { Keys } from "./Keys.jsx";

const SHORTCUTS = {
  Anywhere: [
    ["Search and commands", "mod+k"],
    ["Keyboard shortcuts", "?"],
  ],
  Running: [
    ["Run…", "r"],
    ["Run again with the last input", "mod+enter"],
    ["Toggle a breakpoint", "b"],
    ["Pin or unpin the output", "p"],
    ["Step from a breakpoint", "."],
    ["Continue from it", "g"],
  ],
  Building: [
    ["Add a node after the selected one", "a"],
    ["Connect the selected node", "c"],
    ["Edit it in the inspector", "e"],
    ["Back to the canvas", "escape"],
    ["Find a node", "/"],
    ["Next node, then select it", "tab+enter"],
    ["Move it", "←+↑+→+↓"],
    ["Add a note", "n"],
    ["Tidy the layout", "t"],
    ["Show the whole flow", "f"],
  ],
  Selection: [
    ["Select several", "shift+click"],
    ["Select a box", "shift+drag"],
    ["Select all", "mod+a"],
    ["Copy", "mod+c"],
    ["Cut", "mod+x"],
    ["Paste", "mod+v"],
    ["Duplicate", "mod+d"],
    ["Delete", "delete"],
    ["Undo", "mod+z"],
    ["Redo", "mod+shift+z"],
  ],
};

/** The content of the Keyboard shortcuts dialog. */
export function ShortcutHelp() {
  return (
    <div className="shortcuts">
      {Object.entries(SHORTCUTS).map(([heading, rows]) => (
        <section key={heading}>
          <h3>{heading}</h3>
          <dl>
            {rows.map(([what, keys]) => (
              <div key={what}>
                <dt>{what}</dt>
                <dd>
                  <Keys keys={keys} />
                </dd>
              </div>
            ))}
          </dl>
        </section>
      ))}
    </div>
  );
}
