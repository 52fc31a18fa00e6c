import { useEffect } from "react";
import { replaceParams } from "./address.js";
import { useStable } from "./hooks.js";

/** Makes the change to the address that the server has asked for, unless the page has been left since. */
export function AddressWriter({ change: { number, page, params }, onDone }) {
  const write = useStable(() => {
    if (page === location.pathname) replaceParams(params);
    onDone(number);
  });
  useEffect(() => {
    if (number) write();
  }, [number, write]);
  return null;
}
