/** Sends its fields as an object, with the `action` of the button that was pressed. */
export function Form({ onSend, children }) {
  const submit = (event) => {
    event.preventDefault();
    onSend(Object.fromEntries(new FormData(event.currentTarget, event.nativeEvent.submitter)));
  };
  return (
    <form className="stack" onSubmit={submit}>
      {children}
    </form>
  );
}
