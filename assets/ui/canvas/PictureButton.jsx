import { afterEdits } from "../editor/actions.js";
import { draft } from "../editor/draft.js";

const MARGIN = 40;
const LONGEST_SIDE = 8000; // pixels; browsers refuse a much larger canvas
const LEFT_OUT = ".spare-ports, .spark, .wire-delete, .react-flow__nodesselection";

/** Saves the whole flow as it is drawn now, in view or not. */
export function PictureButton({ children }) {
  const save = async () => {
    const link = document.createElement("a");
    link.href = await draw(document.querySelector(".react-flow__viewport"));
    link.download = `${
      draft
        .get()
        .view.name.toLowerCase()
        .match(/[\p{L}\p{N}_]+/gu)
        ?.join("-") ?? "flow"
    }.png`;
    link.click();
  };
  return (
    <button type="button" className="button quiet" data-command="Export: Picture" onClick={() => afterEdits(save)}>
      {children}
    </button>
  );
}

async function draw(viewport) {
  const { toPng } = await import("html-to-image");
  const { a: zoom, e: x, f: y } = new DOMMatrix(viewport.style.transform);
  const frame = viewport.parentElement.getBoundingClientRect();
  const boxes = [...viewport.querySelectorAll(".react-flow__node, .wire")].map((part) => part.getBoundingClientRect());
  const span = (from, to, origin) => {
    const [least, most] = [Math.min(...boxes.map((box) => box[from])), Math.max(...boxes.map((box) => box[to]))];
    return [MARGIN - (least - origin) / zoom, Math.ceil((most - least) / zoom) + 2 * MARGIN];
  };
  const [[left, width], [top, height]] = [span("left", "right", frame.left + x), span("top", "bottom", frame.top + y)];
  const { dataset } = viewport.closest(".canvas");
  const { far, large } = dataset;
  Object.assign(dataset, { far: false, large: false, posing: true });
  const restore = spellOutWires(viewport);
  try {
    return await toPng(viewport, {
      width,
      height,
      pixelRatio: Math.min(2, LONGEST_SIDE / Math.max(width, height)),
      backgroundColor: getComputedStyle(document.body).backgroundColor,
      filter: (element) => !element.matches?.(LEFT_OUT),
      style: { transform: `translate(${left}px, ${top}px)` },
    });
  } finally {
    restore();
    Object.assign(dataset, { far, large, posing: false });
  }
}

/** html-to-image copies what is inside an <svg> without its styles. */
function spellOutWires(viewport) {
  const paths = [...viewport.querySelectorAll(".wire path")];
  const styles = paths.map((path) => {
    const { fill, stroke, strokeWidth, strokeDasharray } = getComputedStyle(path);
    return path.matches(".spark") ? { display: "none" } : { fill, stroke, strokeWidth, strokeDasharray };
  });
  for (const [index, path] of paths.entries()) Object.assign(path.style, styles[index]);
  return () => {
    for (const path of paths) path.removeAttribute("style");
  };
}
