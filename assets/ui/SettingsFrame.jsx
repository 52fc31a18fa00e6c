/** The navigation of Settings, and the parts of it that follow the URL without waiting for the server. */
import { ChevronDown } from "lucide-react";
import { useId, useState } from "react";
import { NavLink, useLocation } from "react-router";
import { KindIcon } from "./KindIcon.jsx";

/** The `links` to the pages, by group. In a narrow window they fold into a button. */
export function SettingsNav({ links }) {
  const id = useId();
  const [isOpen, setOpen] = useState(false);
  const groups = [...new Set(links.map((link) => link.group))];
  return (
    <nav className="settings-nav" aria-label="Settings">
      <button
        type="button"
        className="button"
        aria-expanded={isOpen}
        aria-controls={id}
        hidden={links.length < 2}
        onClick={() => setOpen(!isOpen)}
      >
        All settings
        <ChevronDown size={16} aria-hidden="true" />
      </button>
      <div id={id}>
        {groups.map((group) => (
          <div key={group}>
            <small aria-hidden="true">{group}</small>
            <ul aria-label={`${group} settings`}>
              {links
                .filter((link) => link.group === group)
                .map(({ path, heading, icon }) => (
                  <li key={path}>
                    <NavLink to={path} data-command={`Settings: ${heading}`} onClick={() => setOpen(false)}>
                      <KindIcon icon={icon} kind="tool" />
                      {heading}
                    </NavLink>
                  </li>
                ))}
            </ul>
          </div>
        ))}
      </div>
    </nav>
  );
}

/** Shows its children only at one path. Elsewhere they are hidden and not removed, so that a form keeps its text. */
export function ShownAt({ path, children }) {
  return <div hidden={useLocation().pathname !== path}>{children}</div>;
}
