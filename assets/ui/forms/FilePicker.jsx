import { useRef } from "react";

/** Hands over a file's bytes, in base64, so that the server decides its encoding. */
export function FilePicker({ limit, multiple, onPick, children }) {
  const input = useRef(null);
  const read = ({ target }) => {
    for (const file of target.files) {
      const reader = new FileReader();
      reader.addEventListener("load", () => onPick(file.name, reader.result.split(",")[1] ?? ""));
      reader.readAsDataURL(file.slice(0, limit + 1)); // one byte too many is enough to be refused
    }
    target.value = "";
  };
  return (
    <>
      <button type="button" className="button" onClick={() => input.current.click()}>
        {children}
      </button>
      <input ref={input} type="file" multiple={multiple} hidden onChange={read} />
    </>
  );
}
