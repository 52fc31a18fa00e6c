import { openPalette } from "../commands/registry.js";
import { post } from "../outbox.jsx";
import { linkAt } from "./links.js";

const everyCard = (cards) => cards.flatMap((card) => [card, ...everyCard(card.steps ?? [])]);

/** All that the mouse can do on the canvas, as commands. */
export function canvasCommands({ picture, kinds, selected, hands }) {
  const cards = everyCard(picture.nodes);
  const looking = [
    { title: "Find a node…", keys: "/ mod+f", run: () => openPalette("node") },
    { title: "Show the whole flow", keys: "f", run: hands.fit },
    ...cards.map(({ id, title, words = "", icon = "box", kind }) => ({
      ...{ title, icon, kind, group: "node", run: () => hands.goTo(id) },
      words: title === id ? words : `${id} ${words}`,
    })),
    ...picture.notes.map(({ id, text }) => ({ title: "Note", words: text, group: "node", run: () => hands.goTo(id) })),
  ];
  if (!kinds) return looking;
  const card = cards.find(({ id }) => id === selected);
  return [
    { title: "Add a node…", keys: "a", run: () => openPalette("add") },
    { title: "Connect…", keys: "c", run: () => openPalette("connect") },
    { title: "Edit in the inspector", keys: "e", run: focusInspector },
    { title: "Add a note", keys: "n", run: hands.addNote },
    { title: "Tidy the layout", keys: "t", run: hands.tidy },
    { title: "Select all", keys: "mod+a", run: hands.selectAll },
    { title: "Duplicate", keys: "mod+d", run: hands.duplicate },
    { title: "Delete", keys: "delete backspace", run: hands.remove },
    { title: "Undo", keys: "mod+z", run: () => post("undo") },
    { title: "Redo", keys: "mod+shift+z mod+y", run: () => post("redo") },
    ...looking,
    ...adding(picture, kinds, card, hands),
    ...(card ? [...connecting(picture, card, hands), ...nesting(picture, cards, card, hands)] : []),
  ];
}

function focusInspector() {
  document.querySelector(".inspector :is(textarea, input, select)")?.focus();
}

/** A new node follows the selected one: as the next step in its frame, from a free port, or on its only edge. */
function adding(picture, kinds, card, hands) {
  const frame = everyCard(picture.nodes).find(({ steps }) => steps?.includes(card));
  const leaving = picture.edges.filter((edge) => edge.source === card?.id && card.ports.includes(edge.port));
  const free = card?.ports.find((port) => !leaving.some((edge) => edge.port === port));
  const spot = () => {
    if (frame) return { holder: frame.id, before: frame.steps[frame.steps.indexOf(card) + 1]?.id };
    const position = hands.cornerAfter(card?.id);
    if (free) return { position, wire: [card.id, free] };
    return leaving.length === 1 ? { ...hands.roomAfter(card.id), edge: leaving[0].id } : { position };
  };
  const command = (kind, title, where) => ({
    ...{ title, icon: kind.icon, kind: kind.kind, words: kind.about, group: "add" },
    run: () => hands.edit({ op: "add", kind: kind.kind, name: kind.name, spot: where() }),
  });
  const inside = card?.steps ? kinds.filter((kind) => kind.nestable) : [];
  return [
    ...kinds.map((kind) => command(kind, `Add ${kind.title}`, spot)),
    ...inside.map((kind) => command(kind, `Add ${kind.title} into ${card.id}`, () => ({ holder: card.id }))),
  ];
}

function connecting(picture, card, { edit }) {
  const source = card.id;
  const roles = (card.roles ?? []).map((role) => `${role}@${source}`);
  const ports = picture.nodes.includes(card) ? [...card.ports, ...roles, ...card.sidePorts] : roles;
  const named = (port) => (port === "out" ? source : `${source} (${linkAt(port)?.role ?? port})`);
  const own = picture.edges.filter((edge) => (edge.link?.source ?? edge.source) === source);
  const wires = ports.flatMap((port) =>
    picture.nodes
      .filter(({ id }) => !["start", source].includes(id) && !(linkAt(port) && id === "end"))
      .filter(({ id }) => !own.some((edge) => edge.port === port && edge.target === id))
      .map(({ id: target }) => ({
        title: `Connect ${named(port)} to ${target}`,
        run: () =>
          edit(linkAt(port) ? { op: "attach", ...linkAt(port), target } : { op: "connect", source, port, target }),
      })),
  );
  const cuts = own.map(({ id, port, target }) => ({
    title: `Disconnect ${named(port)} from ${target}`,
    run: () => edit({ op: "delete", edges: [id] }),
  }));
  return [...wires, ...cuts].map((command) => ({ ...command, group: "connect" }));
}

function nesting(picture, cards, card, hands) {
  const move = (title, spot) => ({ title, run: () => hands.edit({ op: "move", id: card.id, spot: spot() }) });
  const holder = cards.find(({ steps }) => steps?.includes(card));
  const previous = holder?.steps[holder.steps.indexOf(card) - 1];
  const frames = card.nestable ? cards.filter((frame) => frame.steps && frame !== holder && frame !== card) : [];
  const top = picture.nodes.find((node) => everyCard([node]).includes(card));
  return [
    ...frames.map(({ id }) => move(`Move ${card.id} into ${id}`, () => ({ holder: id }))),
    ...(previous ? [move(`Move ${card.id} up`, () => ({ holder: holder.id, before: previous.id }))] : []),
    ...(holder ? [move(`Move ${card.id} out of ${holder.id}`, () => ({ position: hands.cornerAfter(top.id) }))] : []),
  ];
}
