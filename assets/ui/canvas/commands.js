/** The canvas's entries in the command palette, and its keyboard shortcuts. */
/** @import { GraphView } from "#server" */
import { openPalette } from "../commands/registry.js";
import { submitEdit } from "../editor/actions.js";
import { parseLinkPort } from "./links.js";
import { addition, itemLabel } from "./paletteItems.js";
import { flattenCards } from "./selection.js";

/**
 * A command for everything that the mouse can do on the canvas.
 * @param {{ graph: GraphView, kinds?: any[], selected: string, actions: any }} canvas
 */
export function canvasCommands({ graph, kinds, selected, actions }) {
  const cards = flattenCards(graph.nodes);
  const viewCommands = [
    { title: "Find a node…", keys: "/ mod+f", run: () => openPalette("node") },
    { title: "Show the whole flow", keys: "f", run: actions.fit },
    ...cards.map(({ id, key, title, words = "", icon = "box", kind }) => ({
      ...{ title, icon, kind, group: "node", run: () => actions.goTo(key) },
      words: title === id ? words : `${id} ${words}`,
    })),
    ...graph.notes.map(({ id, text }) => ({ title: "Note", words: text, group: "node", run: () => actions.goTo(id) })),
  ];
  if (!kinds) return viewCommands;
  const card = cards.find(({ key }) => key === selected);
  return [
    { title: "Add a node…", keys: "a", run: () => openPalette("add") },
    { title: "Connect…", keys: "c", run: () => openPalette("connect") },
    { title: "Edit in the inspector", keys: "e", run: focusInspector },
    { title: "Add a note", keys: "n", run: actions.addNote },
    { title: "Tidy the layout", keys: "t", run: actions.tidy },
    { title: "Select all", keys: "mod+a", run: actions.selectAll },
    { title: "Duplicate", keys: "mod+d", run: actions.duplicate },
    { title: "Delete", keys: "delete backspace", run: actions.remove },
    { title: "Undo", keys: "mod+z", run: () => submitEdit("undo") },
    { title: "Redo", keys: "mod+shift+z mod+y", run: () => submitEdit("redo") },
    ...viewCommands,
    ...addCommands(graph, kinds, card, actions),
    ...(card ? [...connectCommands(graph, card, actions), ...nestCommands(graph, cards, card, actions)] : []),
  ];
}

function focusInspector() {
  document.querySelector(".inspector :is(textarea, input, select)")?.focus();
}

/** Commands that add a node after the selected one: in its frame, at a free port, or on its only edge. */
function addCommands(graph, kinds, card, actions) {
  const frame = flattenCards(graph.nodes).find(({ steps }) => steps?.includes(card));
  const leaving = graph.edges.filter((edge) => edge.source === card?.key && card.ports.includes(edge.port));
  const free = card?.ports.find((port) => !leaving.some((edge) => edge.port === port));
  const spot = () => {
    if (frame) return { holder: frame.key, before: frame.steps[frame.steps.indexOf(card) + 1]?.key };
    const position = actions.positionAfter(card?.key);
    if (free) {
      const place = actions.isEndNextTo(card.key) ? actions.insertionAfter(card.key) : { position };
      return { ...place, wire: [card.key, free] };
    }
    return leaving.length === 1 ? { ...actions.insertionAfter(card.key), edge: leaving[0].key } : { position };
  };
  const command = (kind, title, where) => ({
    ...{ title, icon: kind.icon, kind: kind.kind, words: kind.about, group: "add" },
    run: () => actions.edit(addition(kind, where())),
  });
  const inside = card?.steps ? kinds.filter((kind) => kind.nestable) : [];
  const replacements = card?.kind === "unconverted" ? kinds : [];
  return [
    ...replacements.map((kind) =>
      command(kind, `Replace ${card.id} with ${itemLabel(kind)}`, () => ({ replaces: card.key })),
    ),
    ...kinds.map((kind) => command(kind, `Add ${itemLabel(kind)}`, spot)),
    ...inside.map((kind) => command(kind, `Add ${itemLabel(kind)} into ${card.id}`, () => ({ holder: card.key }))),
  ];
}

/** Commands that connect and disconnect the selected node. */
function connectCommands(graph, card, { edit }) {
  const source = card.key;
  const roles = (card.roles ?? []).map((role) => `${role}@${source}`);
  const ports = graph.nodes.includes(card) ? [...card.ports, ...roles, ...card.sidePorts] : roles;
  const named = (port) => (port === "out" ? card.id : `${card.id} (${parseLinkPort(port)?.role ?? port})`);
  const own = graph.edges.filter((edge) => (edge.link?.source ?? edge.ids[0]) === card.id);
  const connects = ports.flatMap((port) =>
    graph.nodes
      .filter(({ key }) => !["start", source].includes(key) && !(parseLinkPort(port) && key === "end"))
      .filter(({ key }) => !own.some((edge) => edge.port === port && edge.target === key))
      .map(({ id, key: target }) => ({
        title: `Connect ${named(port)} to ${id}`,
        run: () =>
          edit(
            parseLinkPort(port)
              ? { op: "attach", ...parseLinkPort(port), target }
              : { op: "connect", source, port, target },
          ),
      })),
  );
  const disconnects = own.map(({ key, port, ids }) => ({
    title: `Disconnect ${named(port)} from ${ids[1]}`,
    run: () => edit({ op: "delete", edges: [key] }),
  }));
  return [...connects, ...disconnects].map((command) => ({ ...command, group: "connect" }));
}

/** Commands that move the selected node into, within and out of frames. */
function nestCommands(graph, cards, card, actions) {
  const move = (title, spot) => ({ title, run: () => actions.edit({ op: "move", id: card.key, spot: spot() }) });
  const holder = cards.find(({ steps }) => steps?.includes(card));
  const previous = holder?.steps[holder.steps.indexOf(card) - 1];
  const frames = card.nestable ? cards.filter((frame) => frame.steps && frame !== holder && frame !== card) : [];
  const top = graph.nodes.find((node) => flattenCards([node]).includes(card));
  return [
    ...frames.map(({ id, key }) => move(`Move ${card.id} into ${id}`, () => ({ holder: key }))),
    ...(previous ? [move(`Move ${card.id} up`, () => ({ holder: holder.key, before: previous.key }))] : []),
    ...(holder
      ? [move(`Move ${card.id} out of ${holder.id}`, () => ({ position: actions.positionAfter(top.key) }))]
      : []),
  ];
}
