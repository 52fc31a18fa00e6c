/** Modal dialogs, built on the native dialog element. */
import { X } from "lucide-react";
import { useEffect, useId, useRef, useState } from "react";

/**
 * A modal dialog. With `waitsForTyping`, it does not open while the user types in the inspector.
 * @param {{ open: boolean, waitsForTyping?: boolean } & React.ComponentProps<typeof OpenModal>} props
 */
export function Modal({ open, waitsForTyping, ...props }) {
  if (!open) return null;
  return waitsForTyping ? <WhenNotTyping {...props} /> : <OpenModal {...props} />;
}

const isTyping = () =>
  document.activeElement?.matches(".inspector:not(.chat) :is(input, textarea), .large-editor, .large-editor *");

/** Opens the dialog once the focus has left the inspector's fields. */
function WhenNotTyping(props) {
  const [isDue, setIsDue] = useState(() => !isTyping());
  useEffect(() => {
    const timer = isDue ? 0 : setInterval(() => setIsDue(!isTyping()), 200);
    return () => clearInterval(timer);
  }, [isDue]);
  return isDue ? <OpenModal {...props} /> : null;
}

/** The open dialog. It takes the focus, and gives it back when it closes. */
function OpenModal({ heading, onClose, className = "", children }) {
  const dialog = useRef(null);
  const headingId = useId();
  useEffect(() => {
    const element = dialog.current;
    const opener = document.activeElement;
    element.showModal();
    // Never a button: a dialog can open under someone's typing, and their next key must decide nothing.
    (
      element.querySelector("[data-autofocus], [data-autofocus-first=true] :is(textarea, input, select)") ?? element
    ).focus();
    return () => {
      element.close();
      opener?.focus();
    };
  }, []);
  const cancel = (event) => {
    event.preventDefault();
    onClose();
  };
  // A file input, and a dialog within this one, have the same event.
  const onCancel = (event) => event.target === dialog.current && cancel(event);
  return (
    <dialog ref={dialog} className={`modal ${className}`} aria-labelledby={headingId} tabIndex={-1} onCancel={onCancel}>
      <header>
        <h2 id={headingId}>{heading}</h2>
        <button type="button" className="button quiet square" aria-label="Close the dialog" onClick={cancel}>
          <X size={16} aria-hidden="true" />
        </button>
      </header>
      <div className="stack">{children}</div>
    </dialog>
  );
}
