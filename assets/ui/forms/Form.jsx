/** Sends its fields as an object, with the `action` of the button that was pressed. */
export function Form({ onSend, children }) {
  const submit = (event) => {
    event.preventDefault();
    onSend(Object.fromEntries(new FormData(event.currentTarget, event.nativeEvent.submitter)));
  };
  // The next request may appear under the pointer between the two halves of a double click.
  const ignoreRepeat = (event) => event.detail > 1 && event.target.closest("[type=submit]") && event.preventDefault();
  return (
    <form className="stack" onSubmit={submit} onClickCapture={ignoreRepeat}>
      {children}
    </form>
  );
}
