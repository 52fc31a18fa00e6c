import { openPalette } from "../commands/registry.js";
import { post } from "../editor/actions.js";
import { linkAt } from "./links.js";
import { everyCard } from "./selection.js";

/** All that the mouse can do on the canvas, as commands. */
export function canvasCommands({ picture, kinds, selected, hands }) {
  const cards = everyCard(picture.nodes);
  const looking = [
    { title: "Find a node…", keys: "/ mod+f", run: () => openPalette("node") },
    { title: "Show the whole flow", keys: "f", run: hands.fit },
    ...cards.map(({ id, key, title, words = "", icon = "box", kind }) => ({
      ...{ title, icon, kind, group: "node", run: () => hands.goTo(key) },
      words: title === id ? words : `${id} ${words}`,
    })),
    ...picture.notes.map(({ id, text }) => ({ title: "Note", words: text, group: "node", run: () => hands.goTo(id) })),
  ];
  if (!kinds) return looking;
  const card = cards.find(({ key }) => key === selected);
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
  const leaving = picture.edges.filter((edge) => edge.source === card?.key && card.ports.includes(edge.port));
  const free = card?.ports.find((port) => !leaving.some((edge) => edge.port === port));
  const spot = () => {
    if (frame) return { holder: frame.key, before: frame.steps[frame.steps.indexOf(card) + 1]?.key };
    const position = hands.cornerAfter(card?.key);
    if (free) return { position, wire: [card.key, free] };
    return leaving.length === 1 ? { ...hands.roomAfter(card.key), edge: leaving[0].key } : { position };
  };
  const command = (kind, title, where) => ({
    ...{ title, icon: kind.icon, kind: kind.kind, words: kind.about, group: "add" },
    run: () => hands.edit({ op: "add", kind: kind.kind, name: kind.name, spot: where() }),
  });
  const inside = card?.steps ? kinds.filter((kind) => kind.nestable) : [];
  return [
    ...kinds.map((kind) => command(kind, `Add ${kind.title}`, spot)),
    ...inside.map((kind) => command(kind, `Add ${kind.title} into ${card.id}`, () => ({ holder: card.key }))),
  ];
}

function connecting(picture, card, { edit }) {
  const source = card.key;
  const roles = (card.roles ?? []).map((role) => `${role}@${source}`);
  const ports = picture.nodes.includes(card) ? [...card.ports, ...roles, ...card.sidePorts] : roles;
  const named = (port) => (port === "out" ? card.id : `${card.id} (${linkAt(port)?.role ?? port})`);
  const own = picture.edges.filter((edge) => (edge.link?.source ?? edge.ids[0]) === card.id);
  const wires = ports.flatMap((port) =>
    picture.nodes
      .filter(({ key }) => !["start", source].includes(key) && !(linkAt(port) && key === "end"))
      .filter(({ key }) => !own.some((edge) => edge.port === port && edge.target === key))
      .map(({ id, key: target }) => ({
        title: `Connect ${named(port)} to ${id}`,
        run: () =>
          edit(linkAt(port) ? { op: "attach", ...linkAt(port), target } : { op: "connect", source, port, target }),
      })),
  );
  const cuts = own.map(({ key, port, ids }) => ({
    title: `Disconnect ${named(port)} from ${ids[1]}`,
    run: () => edit({ op: "delete", edges: [key] }),
  }));
  return [...wires, ...cuts].map((command) => ({ ...command, group: "connect" }));
}

function nesting(picture, cards, card, hands) {
  const move = (title, spot) => ({ title, run: () => hands.edit({ op: "move", id: card.key, spot: spot() }) });
  const holder = cards.find(({ steps }) => steps?.includes(card));
  const previous = holder?.steps[holder.steps.indexOf(card) - 1];
  const frames = card.nestable ? cards.filter((frame) => frame.steps && frame !== holder && frame !== card) : [];
  const top = picture.nodes.find((node) => everyCard([node]).includes(card));
  return [
    ...frames.map(({ id, key }) => move(`Move ${card.id} into ${id}`, () => ({ holder: key }))),
    ...(previous ? [move(`Move ${card.id} up`, () => ({ holder: holder.key, before: previous.key }))] : []),
    ...(holder ? [move(`Move ${card.id} out of ${holder.id}`, () => ({ position: hands.cornerAfter(top.key) }))] : []),
  ];
}
