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
  variable: Variable,
  workflow: Workflow,
  wrench: Wrench,
};

/** The icon of a kind, in that kind's colour. */
export function KindIcon({ icon, kind }) {
  const Icon = ICONS[icon] ?? Box;
  return (
    <span className="kind-icon" data-kind={kind} data-icon={icon}>
      <Icon size={16} aria-hidden="true" />
    </span>
  );
}
