/** Optimistic updates: pending edits are drawn before the server has confirmed them. */
/** @import { GraphView } from "#server" */
import { useMemo } from "react";
import { itemKey } from "../canvas/paletteItems.js";
import { findCard, flattenCards } from "../canvas/selection.js";
import { draft, isOnCanvas } from "./draft.js";
import { outbox } from "./outbox.js";

/** This tab's unconfirmed edits of one sort to the open flow. */
export function usePending(action) {
  const edits = outbox.use((state) => state.edits);
  return useMemo(() => edits.filter((edit) => edit.action === action && isOnCanvas(edit)), [edits, action]);
}

/** The draft's graph with the pending edits applied. A refused edit disappears by itself. */
export function useOptimisticGraph() {
  const stored = draft.use(({ view }) => view?.graph);
  const kinds = draft.use(({ catalog }) => catalog?.kinds);
  const pending = usePending("change");
  return useMemo(
    () => pending.reduce((graph, edit) => applyChange(graph, edit, kinds), stored),
    [stored, pending, kinds],
  );
}

/**
 * The graph as it will be after one edit on the canvas. It does not modify its arguments.
 * @param {GraphView} graph
 * @param {any} edit
 * @returns {GraphView}
 */
export function applyChange(graph, { key, content: change }, kinds = []) {
  switch (change.op) {
    case "arrange":
      return moveNodes(graph, change.positions);
    case "move":
      return placeCard(graph, findCard(graph, "key", change.id), change.spot);
    case "connect":
      return addEdge(graph, change.source, change.port, change.target);
    case "attach":
      return addLink(graph, change.source, change.role, change.target);
    case "delete":
      return removeElements(graph, new Set([...(change.nodes ?? []), ...(change.edges ?? [])]));
    case "note": {
      const note = { id: change.id, key: change.id, text: "", position: change.position };
      return graph.notes.some(({ id }) => id === note.id) ? graph : { ...graph, notes: [...graph.notes, note] };
    }
    case "add": {
      const kind = kinds.find((item) => itemKey(item) === itemKey(change));
      if (!kind || findCard(graph, "key", key)) return graph;
      const title = kind.fields ? kind.card.kindTitle : kind.title;
      return placeCard(graph, { ...kind.card, key, id: `new ${title}`, title }, change.spot);
    }
    default:
      return graph;
  }
}

/** Applies `change` to the list of top-level cards, and to the steps of each frame. */
function mapCardLists(cards, change, holder) {
  return change(cards, holder).map((c) => (c.steps ? { ...c, steps: mapCardLists(c.steps, change, c.key) } : c));
}

const topLevelKey = ({ nodes }, key) => nodes.find((top) => flattenCards([top]).some((card) => card.key === key))?.key;

/** Puts a card where it was dropped, as `DropTarget` and `Move` do on the server. */
function placeCard(graph, card, { holder, before, position, ...spot }) {
  if (!card) return graph;
  const { key } = card;
  const others = mapCardLists(graph.nodes, (cards) => cards.filter((other) => other.key !== key));
  if (holder) {
    const frame = topLevelKey({ nodes: others }, holder);
    if (!frame || !card.nestable || before === key) return graph;
    const insert = (steps) => {
      const index = steps.findIndex((step) => step.key === before);
      return steps.toSpliced(index < 0 ? steps.length : index, 0, card);
    };
    const nodes = mapCardLists(others, (cards, owner) => (owner === holder ? insert(cards) : cards));
    return rerouteLinks(transferEdges({ ...graph, nodes }, key, frame));
  }
  const nodes = graph.nodes.includes(card) ? graph.nodes : [...others, card];
  const placed = rerouteLinks(moveNodes({ ...graph, nodes }, { [key]: position }));
  if (spot.wire) return addEdge(placed, ...spot.wire, key);
  if (spot.link) return addLink(placed, ...spot.link, key);
  const split = placed.edges.find((edge) => edge.key === spot.edge);
  if (!split) return placed;
  const firstHalf = addEdge(removeElements(placed, new Set([split.key])), split.source, split.port, key);
  return card.ports.length ? addEdge(firstHalf, key, card.ports[0], split.target) : firstHalf;
}

/** Gives a frame its new step's edges, if the two were neighbours or the frame had none. */
function transferEdges(graph, step, frame) {
  const edgesOf = (key) => graph.edges.filter((edge) => !edge.link && [edge.source, edge.target].includes(key));
  const [ofStep, ofFrame] = [edgesOf(step), edgesOf(frame)];
  const takesOver = !ofFrame.length || ofStep.some((edge) => ofFrame.includes(edge));
  const handed = ofStep.filter((edge) => takesOver && !ofFrame.includes(edge) && edge.source !== edge.target);
  return handed.reduce(
    (next, { source, port, target }) =>
      source === step
        ? addEdge(next, frame, ["rejected", "failed"].includes(port) ? port : "out", target)
        : addEdge(next, source, port, frame),
    { ...graph, edges: graph.edges.filter((edge) => !ofStep.includes(edge)) },
  );
}

function addEdge(graph, source, port, target, more) {
  const ids = [source, target].map((key) => graph.nodes.find((card) => card.key === key)?.id);
  const isThere = graph.edges.some((edge) => edge.source === source && edge.port === port && edge.target === target);
  if (isThere || !ids.every(Boolean)) return graph;
  const edge = { id: `new ${ids[0]}:${port}:${ids[1]}`, key: `${source}:${port}:${target}`, source, port, target, ids };
  return { ...graph, edges: [...graph.edges, { ...edge, ...more }] };
}

function addLink(graph, source, role, target) {
  const idOf = (key) => findCard(graph, "key", key)?.id;
  const more = { key: `${source}:@${role}:${target}`, link: { source: idOf(source), role, target: idOf(target) } };
  return addEdge(graph, topLevelKey(graph, source), `${role}@${source}`, topLevelKey(graph, target), more);
}

/** Attaches the links of nested steps to their frames, since a step has no handles of its own. */
function rerouteLinks(graph) {
  const routed = (edge) => {
    const [source, , target] = edge.key.split(":");
    return { ...edge, source: topLevelKey(graph, source), target: topLevelKey(graph, target) };
  };
  const edges = graph.edges.map((edge) => (edge.link ? routed(edge) : edge));
  return { ...graph, edges: edges.filter(({ source, target }) => source && target) };
}

function moveNodes(graph, positions) {
  const move = (part) => (positions[part.key] ? { ...part, position: positions[part.key] } : part);
  return { ...graph, nodes: graph.nodes.map(move), notes: graph.notes.map(move) };
}

function removeElements(graph, gone) {
  const stays = ({ key, isTerminal }) => isTerminal || !gone.has(key);
  const nodes = mapCardLists(graph.nodes, (cards) => cards.filter(stays));
  const keys = new Set(nodes.map(({ key }) => key));
  const edges = graph.edges.filter((edge) => stays(edge) && keys.has(edge.source) && keys.has(edge.target));
  return { ...graph, nodes, edges, notes: graph.notes.filter(stays) };
}
