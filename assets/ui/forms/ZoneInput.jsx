import { useId } from "react";

/** A time zone's name, which begins as the browser's own. */
export function ZoneInput({ name }) {
  const listId = useId();
  const zones = new Set(["UTC", ...Intl.supportedValuesOf("timeZone")]);
  return (
    <>
      <input
        name={name}
        list={listId}
        defaultValue={Intl.DateTimeFormat().resolvedOptions().timeZone}
        spellCheck={false}
      />
      <datalist id={listId}>
        {[...zones].map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
    </>
  );
}
