import { Handle, Position, useUpdateNodeInternals } from "@xyflow/react";
import { Flag, Play } from "lucide-react";
import { memo, useEffect, useRef } from "react";
import { timesTaken } from "../run/fold.js";
import { useRunPart } from "../run/store.js";
import { Card } from "./Card.jsx";
import { useCanvas } from "./context.js";
import { linkAt } from "./links.js";
import { useShare } from "./marks.js";
import { Note } from "./Note.jsx";
import { boxOf } from "./routes.js";
import { everyCard } from "./selection.js";
import { useIsAway } from "./sight.js";

function CardNode({ id, data: card, selected }) {
  const { isEditable, isLarge } = useCanvas();
  const offersSpare = isEditable && (selected || !isLarge); // hundreds more handles would slow a large flow down
  const optional = [...card.roles.map((role) => `${role}@${id}`), ...card.sidePorts];
  const rows = [...new Set([...card.ports, ...optional.filter((port) => card.wired.includes(port)), ...card.wired])];
  const spare = optional.filter((port) => !rows.includes(port));
  const isAway = useIsAway((nodes) => nodes.has(id) && boxOf(nodes.get(id)));
  useHandleUpdates(id, [...rows, offersSpare].join(" "));
  return (
    <Card card={card} holder={card.id} isAway={isAway}>
      <Inlet node={card.id} />
      {rows.join() === "out" ? (
        <Outlet node={card.id} port="out" />
      ) : (
        <Ports card={card} ports={rows} className="ports" />
      )}
      {offersSpare && <Ports card={card} ports={spare} className="spare-ports" />}
    </Card>
  );
}

function TerminalNode({ id, data: card }) {
  const { within } = useCanvas();
  const isReached = useRunPart((run) => timesTaken(run, within, id, "out") > 0);
  const Icon = id === "start" ? Play : Flag;
  return (
    <article className="terminal" aria-label={id} data-card={id} data-key={id} data-reached={isReached}>
      <Icon size={13} aria-hidden="true" />
      {card.title}
      {id === "end" && <Inlet node={id} />}
      {card.ports.map((port) => (
        <Outlet key={port} node={id} port={port} />
      ))}
    </article>
  );
}

function Ports({ card, ports, className }) {
  return (
    <ul className={className}>
      {ports.map((port) => (
        <Port key={port} card={card} port={port} />
      ))}
    </ul>
  );
}

function Port({ card, port }) {
  const [node, link] = [card.id, linkAt(port)];
  const owner = link && everyCard([card]).find(({ key }) => key === link.source)?.id;
  const { marks, within } = useCanvas();
  const share = useShare(marks, within, node, port);
  const isTaken = useRunPart((run) => timesTaken(run, within, node, port) > 0);
  return (
    <li data-port={port} data-taken={isTaken} data-link={Boolean(link)}>
      <span>
        {link ? (owner === node ? link.role : `${owner}: ${link.role}`) : port}
        {share && !link && <b>{share}</b>}
      </span>
      <Outlet node={node} port={port} name={link ? `${link.role}@${owner}` : port} />
    </li>
  );
}

function Inlet({ node }) {
  return <Handle type="target" position={Position.Left} isConnectableStart={false} title={`Into ${node}`} />;
}

function Outlet({ node, port, name = port }) {
  return <Handle type="source" id={port} position={Position.Right} title={`From ${node}, ${name}`} />;
}

/** React Flow measures handles when a node changes size, and a renamed port leaves the size as it was. */
function useHandleUpdates(id, ports) {
  const update = useUpdateNodeInternals();
  const measured = useRef(ports);
  useEffect(() => {
    if (measured.current !== ports) update(id);
    measured.current = ports;
  }, [id, ports, update]);
}

export const nodeTypes = { card: memo(CardNode), terminal: memo(TerminalNode), note: memo(Note) };
