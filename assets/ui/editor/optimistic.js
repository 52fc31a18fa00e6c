import { useMemo } from "react";
import { cardWith, everyCard } from "../canvas/selection.js";
import { draft, isHere } from "./draft.js";
import { outbox } from "./outbox.js";

/** This tab's edits to the open flow that are not answered yet. */
export function usePending(action) {
  const edits = outbox.use((state) => state.edits);
  return useMemo(() => edits.filter((edit) => edit.action === action && isHere(edit)), [edits, action]);
}

/** The draft's picture, with the pending edits drawn in. One that is refused is thereby taken back. */
export function useOptimisticPicture() {
  const stored = draft.use(({ view }) => view?.picture);
  const kinds = draft.use(({ catalog }) => catalog?.kinds);
  const pending = usePending("change");
  return useMemo(
    () => pending.reduce((picture, edit) => drawn(picture, edit, kinds), stored),
    [stored, pending, kinds],
  );
}

function drawn(picture, { key, content: change }, kinds = []) {
  switch (change.op) {
    case "arrange":
      return moved(picture, change.positions);
    case "move":
      return put(picture, cardWith(picture, "key", change.id), change.spot);
    case "connect":
      return wired(picture, change.source, change.port, change.target);
    case "attach":
      return linked(picture, change.source, change.role, change.target);
    case "delete":
      return without(picture, new Set([...(change.nodes ?? []), ...(change.edges ?? [])]));
    case "note": {
      const note = { id: change.id, key: change.id, text: "", position: change.position };
      return picture.notes.some(({ id }) => id === note.id) ? picture : { ...picture, notes: [...picture.notes, note] };
    }
    case "add": {
      const kind = kinds.find(({ kind, name }) => kind === change.kind && name === change.name);
      if (!kind || cardWith(picture, "key", key)) return picture;
      return put(picture, { ...kind.card, key, id: `new ${kind.title}`, title: kind.title }, change.spot);
    }
    default:
      return picture;
  }
}

/** Changes the cards on the canvas, and the steps of each frame. */
function everyList(cards, change, holder) {
  return change(cards, holder).map((c) => (c.steps ? { ...c, steps: everyList(c.steps, change, c.key) } : c));
}

const topOf = ({ nodes }, key) => nodes.find((top) => everyCard([top]).some((card) => card.key === key))?.key;

/** Puts a card where it was dropped, as `Spot` and `Move` do on the server. */
function put(picture, card, { holder, before, position, ...spot }) {
  if (!card) return picture;
  const { key } = card;
  const others = everyList(picture.nodes, (cards) => cards.filter((other) => other.key !== key));
  if (holder) {
    const frame = topOf({ nodes: others }, holder);
    if (!frame || !card.nestable || before === key) return picture;
    const insert = (steps) => {
      const index = steps.findIndex((step) => step.key === before);
      return steps.toSpliced(index < 0 ? steps.length : index, 0, card);
    };
    const nodes = everyList(others, (cards, owner) => (owner === holder ? insert(cards) : cards));
    return withLinksRouted(handedOver({ ...picture, nodes }, key, frame));
  }
  const nodes = picture.nodes.includes(card) ? picture.nodes : [...others, card];
  const placed = withLinksRouted(moved({ ...picture, nodes }, { [key]: position }));
  if (spot.wire) return wired(placed, ...spot.wire, key);
  if (spot.link) return linked(placed, ...spot.link, key);
  const split = placed.edges.find((edge) => edge.key === spot.edge);
  if (!split) return placed;
  const firstHalf = wired(without(placed, new Set([split.key])), split.source, split.port, key);
  return card.ports.length ? wired(firstHalf, key, card.ports[0], split.target) : firstHalf;
}

/** A frame takes over its new step's edges if the two were neighbours, or if it had none of its own. */
function handedOver(picture, step, frame) {
  const edgesOf = (key) => picture.edges.filter((edge) => !edge.link && [edge.source, edge.target].includes(key));
  const [ofStep, ofFrame] = [edgesOf(step), edgesOf(frame)];
  const takesOver = !ofFrame.length || ofStep.some((edge) => ofFrame.includes(edge));
  const handed = ofStep.filter((edge) => takesOver && !ofFrame.includes(edge) && edge.source !== edge.target);
  return handed.reduce(
    (next, { source, port, target }) =>
      source === step
        ? wired(next, frame, ["rejected", "failed"].includes(port) ? port : "out", target)
        : wired(next, source, port, frame),
    { ...picture, edges: picture.edges.filter((edge) => !ofStep.includes(edge)) },
  );
}

function wired(picture, source, port, target, more) {
  const ids = [source, target].map((key) => picture.nodes.find((card) => card.key === key)?.id);
  const isThere = picture.edges.some((edge) => edge.source === source && edge.port === port && edge.target === target);
  if (isThere || !ids.every(Boolean)) return picture;
  const edge = { id: `new ${ids[0]}:${port}:${ids[1]}`, key: `${source}:${port}:${target}`, source, port, target, ids };
  return { ...picture, edges: [...picture.edges, { ...edge, ...more }] };
}

function linked(picture, source, role, target) {
  const idOf = (key) => cardWith(picture, "key", key)?.id;
  const more = { key: `${source}:@${role}:${target}`, link: { source: idOf(source), role, target: idOf(target) } };
  return wired(picture, topOf(picture, source), `${role}@${source}`, topOf(picture, target), more);
}

/** A step has no handles of its own, so its links leave from its frame, and end at it. */
function withLinksRouted(picture) {
  const routed = (edge) => {
    const [source, , target] = edge.key.split(":");
    return { ...edge, source: topOf(picture, source), target: topOf(picture, target) };
  };
  const edges = picture.edges.map((edge) => (edge.link ? routed(edge) : edge));
  return { ...picture, edges: edges.filter(({ source, target }) => source && target) };
}

function moved(picture, positions) {
  const move = (part) => (positions[part.key] ? { ...part, position: positions[part.key] } : part);
  return { ...picture, nodes: picture.nodes.map(move), notes: picture.notes.map(move) };
}

function without(picture, gone) {
  const stays = ({ key, isTerminal }) => isTerminal || !gone.has(key);
  const nodes = everyList(picture.nodes, (cards) => cards.filter(stays));
  const keys = new Set(nodes.map(({ key }) => key));
  const edges = picture.edges.filter((edge) => stays(edge) && keys.has(edge.source) && keys.has(edge.target));
  return { ...picture, nodes, edges, notes: picture.notes.filter(stays) };
}
