/** The canvas's node types for React Flow, and their ports. */
/** @import { CardView } from "#server" */
// @ts-expect-error React Flow exports a type that is also called Handle, and in JavaScript tsc sees only that
import { Handle, Position, useUpdateNodeInternals } from "@xyflow/react";
import { Flag, Play } from "lucide-react";
import { memo, useEffect, useRef } from "react";
import { timesTaken } from "../run/fold.js";
import { useRunSelector } from "../run/store.js";
import { Card } from "./Card.jsx";
import { GateLock } from "./CardSettings.jsx";
import { useCanvas } from "./context.js";
import { useIsCulled } from "./culling.js";
import { boxOf } from "./edgeRouting.js";
import { parseLinkPort } from "./links.js";
import { Note } from "./Note.jsx";
import { useRowShare } from "./overlayStore.js";
import { flattenCards } from "./selection.js";

/**
 * A node of the flow: its card and its handles.
 * @param {{ id: string, data: CardView & { connectedPorts: string[] }, selected: boolean }} props
 */
function CardNode({ id, data: card, selected }) {
  const { isEditable, isLarge } = useCanvas();
  const showsUnusedPorts = isEditable && (selected || !isLarge); // hundreds more handles would slow a large flow down
  const optional = [...card.roles.map((role) => `${role}@${id}`), ...card.sidePorts];
  const rows = [
    ...new Set([
      ...card.ports,
      ...optional.filter((port) => card.connectedPorts.includes(port)),
      ...card.connectedPorts,
    ]),
  ];
  const unused = optional.filter((port) => !rows.includes(port));
  const isCulled = useIsCulled((nodes) => nodes.has(id) && boxOf(nodes.get(id)));
  useHandleUpdates(id, [...rows, showsUnusedPorts].join(" "));
  return (
    <Card card={card} topLevelId={card.id} isCulled={isCulled}>
      <InputHandle node={card.id} />
      {rows.join() === "out" ? (
        <OutputHandle node={card.id} port="out" />
      ) : (
        <Ports card={card} ports={rows} className="ports" />
      )}
      {showsUnusedPorts && <Ports card={card} ports={unused} className="unused-ports" />}
    </Card>
  );
}

/** The Start or End node. */
function TerminalNode({ id, data: card }) {
  const { within } = useCanvas();
  const isReached = useRunSelector((run) => timesTaken(run, within, id, "out") > 0);
  const Icon = id === "start" ? Play : Flag;
  return (
    <article className="terminal" aria-label={id} data-card={id} data-key={id} data-reached={isReached}>
      <Icon size={13} aria-hidden="true" />
      {card.title}
      {id === "end" && <InputHandle node={id} />}
      {card.ports.map((port) => (
        <OutputHandle key={port} node={id} port={port} />
      ))}
    </article>
  );
}

/** A list of a node's output ports. */
function Ports({ card, ports, className }) {
  return (
    <ul className={className}>
      {ports.map((port) => (
        <Port key={port} card={card} port={port} />
      ))}
    </ul>
  );
}

/** One output port: when it is taken, its label and its handle. */
function Port({ card, port }) {
  const [node, link] = [card.id, parseLinkPort(port)];
  const linked = link && flattenCards([card]).find(({ key }) => key === link.source);
  const owner = linked?.id;
  const rule = card.rules?.find(([name]) => name === port)?.[1];
  const gates = (link?.role === "tools" && linked?.gates?.filter(([tool]) => !linked.equipment.includes(tool))) || [];
  const { overlays, within } = useCanvas();
  const share = useRowShare(overlays, within, node, port);
  const isTaken = useRunSelector((run) => timesTaken(run, within, node, port) > 0);
  return (
    <li data-port={port} data-taken={isTaken} data-link={Boolean(link)}>
      {rule && !share && <small title={rule}>{rule}</small>}
      {gates.length > 0 && (
        <small>
          <GateLock terms={gates.map(([tool, terms]) => `${tool}: ${terms}`).join("\n")} />
          {[...new Set(gates.map(([tool]) => tool))].join(", ")}
        </small>
      )}
      <span>
        {link ? (owner === node ? link.role : `${owner}: ${link.role}`) : port}
        {share && !link && <b>{share}</b>}
      </span>
      <OutputHandle node={node} port={port} name={link ? `${link.role}@${owner}` : port} />
    </li>
  );
}

/** The handle at which edges arrive. */
function InputHandle({ node }) {
  return <Handle type="target" position={Position.Left} isConnectableStart={false} title={`Into ${node}`} />;
}

/** The handle from which a port's edges leave. */
function OutputHandle({ node, port, name = port }) {
  return <Handle type="source" id={port} position={Position.Right} title={`From ${node}, ${name}`} />;
}

/** Makes React Flow measure a node's handles again when its ports change, though its size has not. */
function useHandleUpdates(id, ports) {
  const update = useUpdateNodeInternals();
  const measured = useRef(ports);
  useEffect(() => {
    if (measured.current !== ports) update(id);
    measured.current = ports;
  }, [id, ports, update]);
}

export const nodeTypes = { card: memo(CardNode), terminal: memo(TerminalNode), note: memo(Note) };
