import { Handle, Position, useUpdateNodeInternals } from "@xyflow/react";
import { Flag, Play } from "lucide-react";
import { memo, useEffect, useRef } from "react";
import { useRunPart } from "../run/store.js";
import { Card } from "./Card.jsx";

function CardNode({ id, data: card }) {
  const isPlain = card.ports.length === 1 && card.ports[0] === "out";
  useHandleUpdates(id, card.ports);
  return (
    <Card card={card} holder={id}>
      <Inlet node={id} />
      {isPlain ? (
        <Outlet node={id} port="out" />
      ) : (
        <ul className="ports">
          {card.ports.map((port) => (
            <Port key={port} node={id} port={port} />
          ))}
        </ul>
      )}
      <ul className="side-ports">
        {card.sidePorts.map((port) => (
          <Port key={port} node={id} port={port} side={Position.Bottom} isWired={card.wired.includes(port)} />
        ))}
      </ul>
    </Card>
  );
}

function TerminalNode({ id, data: card }) {
  const isReached = useRunPart((run) => (id === "start" ? Boolean(run.status) : run.status === "completed"));
  const Icon = id === "start" ? Play : Flag;
  return (
    <article className="terminal" aria-label={id} data-card={id} data-reached={isReached}>
      <Icon size={13} aria-hidden="true" />
      {card.title}
      {id === "end" && <Inlet node={id} />}
      {card.ports.map((port) => (
        <Outlet key={port} node={id} port={port} />
      ))}
    </article>
  );
}

function Port({ node, port, side, isWired }) {
  const isTaken = useRunPart((run) => run.taken.has(`${node}:${port}`));
  return (
    <li data-port={port} data-taken={isTaken} data-wired={isWired}>
      <span>{port}</span>
      <Outlet node={node} port={port} side={side} />
    </li>
  );
}

function Inlet({ node }) {
  return <Handle type="target" position={Position.Left} isConnectableStart={false} title={`Into ${node}`} />;
}

function Outlet({ node, port, side = Position.Right }) {
  return <Handle type="source" id={port} position={side} title={`From ${node}, ${port}`} />;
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

export const nodeTypes = { card: memo(CardNode), terminal: memo(TerminalNode) };
