import { useMemo } from "react";
import { draft, isHere } from "./draft.js";
import { outbox } from "./outbox.js";

/** This tab's edits to the open flow that are not answered yet. */
export function usePending(action) {
  const edits = outbox.use((state) => state.edits);
  return useMemo(() => edits.filter((edit) => edit.action === action && isHere(edit)), [edits, action]);
}

/** The draft's picture, with the plainest of the pending edits drawn in. One that is refused is thereby taken back. */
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
      return change.spot.holder ? picture : moved(picture, { [change.id]: change.spot.position });
    case "delete":
      return without(picture, new Set([...(change.nodes ?? []), ...(change.edges ?? [])]));
    case "note": {
      const note = { id: change.id, key: change.id, text: "", position: change.position };
      return picture.notes.some(({ id }) => id === note.id) ? picture : { ...picture, notes: [...picture.notes, note] };
    }
    case "add": {
      const kind = kinds.find(({ kind, name }) => kind === change.kind && name === change.name);
      if (!kind || change.spot.holder || picture.nodes.some((card) => card.key === key)) return picture;
      const card = { ...kind.card, key, id: `new ${kind.title}`, title: kind.title, position: change.spot.position };
      return { ...picture, nodes: [...picture.nodes, card] };
    }
    default:
      return picture;
  }
}

function moved(picture, positions) {
  const move = (part) => (positions[part.key] ? { ...part, position: positions[part.key] } : part);
  return { ...picture, nodes: picture.nodes.map(move), notes: picture.notes.map(move) };
}

function without(picture, gone) {
  const stays = ({ key, isTerminal }) => isTerminal || !gone.has(key);
  const remaining = (cards) => cards.filter(stays).map((c) => (c.steps ? { ...c, steps: remaining(c.steps) } : c));
  const nodes = remaining(picture.nodes);
  const keys = new Set(nodes.map(({ key }) => key));
  const edges = picture.edges.filter((edge) => stays(edge) && keys.has(edge.source) && keys.has(edge.target));
  return { ...picture, nodes, edges, notes: picture.notes.filter(stays) };
}
