import { getBackendURL } from "$/utils/state";

/** In development, the API has a port of its own. */
export const apiUrl = (path) => new URL(path, getBackendURL().origin).href;
