/** The avatars, in the top bar, of whoever else has the flow open. */
import { AppWindow } from "lucide-react";
import { useNavigate } from "react-router";
import { draft } from "../editor/draft.js";
import { Popover } from "../Popover.jsx";
import { urlWith } from "../url.js";
import { presence } from "./store.js";

const MAX_AVATARS = 3;

/** A button for each other page, which goes to where that is. */
export function Avatars() {
  const others = presence.use((state) => state.others);
  const navigate = useNavigate();
  if (!others.length) return null;
  const follow = ({ id, trail, within }) => {
    if (trail !== draft.get().view.trail) navigate(urlWith({ in: within, node: "", step: "" }));
    presence.set({ goal: id });
  };
  const shown = others.length > MAX_AVATARS ? others.slice(0, MAX_AVATARS - 1) : others;
  const rest = others.slice(shown.length);
  return (
    <fieldset className="presence-avatars" aria-label="Also in this flow">
      {shown.map((other) => (
        <button
          key={other.id}
          type="button"
          aria-label={`${other.label}: go to their place`}
          title={other.label}
          onClick={() => follow(other)}
        >
          <Avatar other={other} />
        </button>
      ))}
      {rest.length > 0 && (
        <Popover className="presence-more" label={`${rest.length} more`}>
          <span className="presence-avatar">{`+${rest.length}`}</span>
          {rest.map((other) => (
            <button key={other.id} type="button" className="button quiet" onClick={() => follow(other)}>
              <Avatar other={other} />
              {other.label}
            </button>
          ))}
        </Popover>
      )}
    </fieldset>
  );
}

/** A coloured disc with the account's initial, or without accounts with a window. */
function Avatar({ other: { name, colour } }) {
  return (
    <span className="presence-avatar" data-colour={colour} aria-hidden="true">
      {name ? [...name][0].toUpperCase() : <AppWindow size={13} />}
    </span>
  );
}
