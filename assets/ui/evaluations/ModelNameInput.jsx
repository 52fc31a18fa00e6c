/** The input for a model that the Evaluate dialog does not list. */

/** A small form of its own, so that Enter adds the model and starts nothing. */
export function ModelNameInput({ onName }) {
  const submit = (event) => {
    event.preventDefault();
    onName(new FormData(event.currentTarget).get("model"));
  };
  return (
    <form className="line" onSubmit={submit}>
      <input name="model" aria-label="Model" placeholder="provider/model" required spellCheck={false} />
      <button type="submit" className="button">
        Add the model
      </button>
    </form>
  );
}
