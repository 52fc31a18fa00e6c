import { apiUrl } from "./api.js";

export function Download({ path, className = "", children, ...props }) {
  return (
    <a {...props} className={`button ${className}`} href={apiUrl(path)} download>
      {children}
    </a>
  );
}
