import { apiUrl } from "./api.js";

export function Download({ path, children }) {
  return (
    <a className="button" href={apiUrl(path)} download>
      {children}
    </a>
  );
}
