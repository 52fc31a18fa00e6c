/** The icons of node kinds. */
import {
  Bell,
  BookOpenText,
  BookPlus,
  Box,
  Braces,
  Cable,
  Code,
  Database,
  FileOutput,
  FileText,
  FlaskConical,
  Gauge,
  Globe,
  History,
  KeyRound,
  Layers,
  ListChecks,
  ListOrdered,
  Mail,
  Merge,
  MessageCircleQuestionMark,
  MessagesSquare,
  Plug,
  Puzzle,
  RefreshCcwDot,
  Repeat,
  Rows3,
  Sparkles,
  Split,
  Timer,
  UserCheck,
  Users,
  Variable,
  Workflow,
  Wrench,
} from "lucide-react";

const ICONS = {
  bell: Bell,
  "book-open-text": BookOpenText,
  "book-plus": BookPlus,
  "messages-square": MessagesSquare,
  plug: Plug,
  puzzle: Puzzle,
  "refresh-ccw-dot": RefreshCcwDot,
  braces: Braces,
  cable: Cable,
  code: Code,
  "file-output": FileOutput,
  "file-text": FileText,
  database: Database,
  "flask-conical": FlaskConical,
  gauge: Gauge,
  history: History,
  "key-round": KeyRound,
  globe: Globe,
  layers: Layers,
  "list-checks": ListChecks,
  "list-ordered": ListOrdered,
  mail: Mail,
  merge: Merge,
  "message-circle-question": MessageCircleQuestionMark,
  repeat: Repeat,
  "rows-3": Rows3,
  sparkles: Sparkles,
  split: Split,
  timer: Timer,
  "user-check": UserCheck,
  users: Users,
  variable: Variable,
  workflow: Workflow,
  wrench: Wrench,
};

/** An icon by its name. */
export function Icon({ name, size }) {
  const Named = ICONS[name] ?? Box;
  return <Named size={size} aria-hidden="true" />;
}

/** The icon of a kind, in that kind's colour. */
export function KindIcon({ icon, kind }) {
  return (
    <span className="kind-icon" data-kind={kind} data-icon={icon}>
      <Icon name={icon} size={16} />
    </span>
  );
}
