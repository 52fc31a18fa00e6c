import { Box, Braces, ListOrdered, Sparkles, Split, UserCheck, Workflow } from "lucide-react";

const ICONS = {
  braces: Braces,
  "list-ordered": ListOrdered,
  sparkles: Sparkles,
  split: Split,
  "user-check": UserCheck,
  workflow: Workflow,
};

export function KindIcon({ icon, kind }) {
  const Icon = ICONS[icon] ?? Box;
  return (
    <span className="kind-icon" data-kind={kind} data-icon={icon}>
      <Icon size={16} aria-hidden="true" />
    </span>
  );
}
