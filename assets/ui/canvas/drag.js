const THRESHOLD_PX = 4; // a press that moves less is a click

/**
 * Follows a press as a drag, with `label` beside the pointer. `onMove` is given the pointer while it is over the canvas,
 * and else null. Escape cancels. It uses pointer events, since HTML's drag and drop cannot be tested in Firefox.
 */
export function followDrag(press, label, { onMove, onDrop }) {
  if (press.button !== 0 || !press.isPrimary) return;
  const preview = Object.assign(document.createElement("div"), { className: "drag-preview", textContent: label });
  const listening = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { capture: true, signal: listening.signal });
  const isOverCanvas = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest(".react-flow");
  let isCancelled = false;
  const hide = () => {
    preview.remove();
    onMove(null);
  };
  const end = () => {
    listening.abort();
    hide();
  };

  on("pointermove", (event) => {
    const { clientX, clientY } = event;
    if (isCancelled) return;
    if (!preview.isConnected && Math.hypot(clientX - press.clientX, clientY - press.clientY) < THRESHOLD_PX) return;
    if (!preview.isConnected) document.body.append(preview);
    preview.style.translate = `${clientX}px ${clientY}px`;
    onMove(isOverCanvas(event) ? event : null);
  });
  on("pointerup", (event) => {
    const isDrag = preview.isConnected;
    const isDrop = isDrag && isOverCanvas(event);
    end();
    if (!isDrag && !isCancelled) return;
    swallowClick();
    press.target.closest("button")?.blur(); // or Enter would press it
    if (isDrop) onDrop(event);
  });
  on("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    isCancelled = true; // the release is still to come
    hide();
  });
  on("pointercancel", end);
  on("selectstart", (event) => event.preventDefault());
}

/** The release that ends a drag is also a click, on whatever holds both of its ends. */
function swallowClick() {
  addEventListener("click", (event) => event.stopPropagation(), { capture: true, signal: AbortSignal.timeout(0) });
}
