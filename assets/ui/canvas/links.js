/** A link to a tool, a handoff, a worker or a critic leaves by a port called role@key. */
export function linkAt(port) {
  const [, role, source] = /^(tools|handoffs|worker|critic)@(.+)$/.exec(port) ?? [];
  return role ? { role, source } : null;
}
