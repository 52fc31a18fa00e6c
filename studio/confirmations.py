"""What a person is told before something is removed, replaced or withdrawn. None means that there is nothing to ask."""

from dataclasses import dataclass, field

from engine.connections import connection_type
from engine.services import Principal, Services
from engine.services.dependents import Dependent
from engine.values import shorten


@dataclass
class Confirmation:
    """The content of a confirmation dialog."""

    heading: str = ""
    text: str = ""
    verb: str = ""
    dependents: list[Dependent] = field(default_factory=list)
    caption: str = ""  # above the list


def prompt_to_delete_flow(services: Services, principal: Principal, id: str) -> Confirmation:
    text = "It will be gone for good, with its versions and evaluations. Its runs stay, and so does what they wait for."
    return _build_confirmation(
        "Delete", f"“{services.flows.get(principal, id).name}”", text, _flow_callers(services, principal, id)
    )


def prompt_to_delete_evaluation(services: Services, principal: Principal, id: str) -> Confirmation:
    evaluation = services.evaluations.get(principal, id)
    text = f"Its scores on {evaluation.source} will be gone for good, and no longer count towards a gate."
    return Confirmation("Delete this evaluation?", text, "Delete")


def prompt_to_remove_project(services: Services, principal: Principal, name: str) -> Confirmation:
    members = next((project.members for project in services.projects.all(principal) if project.name == name), {})
    listed = [Dependent(member, role.capitalize()) for member, role in members.items()]
    text = "Its members lose their roles in it. A project that still has flows or runs cannot be removed."
    return Confirmation(f"Remove the project “{name}”?", text, "Remove", listed, "Members" if listed else "")


def prompt_to_withdraw(services: Services, principal: Principal, id: str) -> Confirmation:
    text = "Until a version is published again, only the HTTP API can start this flow, and it runs the draft."
    if services.gates.get(principal, id):
        text = "Until a version passes the gate and is published again, outside callers cannot start this flow."
    return _build_confirmation("Withdraw", "the published version", text, _flow_callers(services, principal, id))


def prompt_to_remove_gate(services: Services, principal: Principal, id: str) -> Confirmation:
    text = "Any version can then be published without an evaluation. The audit log will say who removed it."
    return Confirmation(f"Remove the gate of “{services.flows.get(principal, id).name}”?", text, "Remove")


def prompt_to_remove_connection(services: Services, principal: Principal, type_name: str, name: str) -> Confirmation:
    service, text = services.connections, "Its secret fields cannot be got back, and what uses it will stop working."
    saved = service.all(principal, type_name)
    if any(one.name == name and one.is_default for one in saved) and not service.forced_default(principal, type_name):
        text += f" It is the default, and {f'{saved[1].name} is next in line' if saved[1:] else 'no other is saved'}."
    what = f"the {connection_type(type_name).noun} “{name}”"
    return _build_confirmation("Remove", what, text, service.used_by(principal, type_name, name))


def prompt_to_replace_connection(
    services: Services, principal: Principal, type_name: str, name: str
) -> Confirmation | None:
    service, of_type = services.connections, connection_type(type_name)
    if not (old := service.find(principal, type_name, name)):
        return None
    text = f"One of this name is saved already{f' ({old.summary})' if old.summary else ''}."
    text += " It is replaced only if the test passes." if of_type.test_before_saving else ""
    text += " Its secret fields cannot be got back."
    if old.can_be_default and not old.is_default and not service.forced_default(principal, type_name):
        text += " Replacing it also makes it the default."
    return _build_confirmation(
        "Replace", f"the {of_type.noun} “{name}”", text, service.used_by(principal, type_name, name)
    )


def prompt_to_remove_documents(services: Services, principal: Principal, collection: str, source: str) -> Confirmation:
    """Without a `source`, the whole collection."""
    what, text = f"the collection “{collection}”", "Its documents go with it. A step that names it will fail."
    if source:
        what, text = f"“{source}”", f"A search of “{collection}” will no longer find it."
    return _build_confirmation("Remove", what, text, services.collections.used_by(principal, collection))


def prompt_to_replace_documents(
    services: Services, principal: Principal, collection: str, *sources: str
) -> Confirmation:
    what = f"“{sources[0]}”" if len(sources) == 1 else f"{len(sources)} documents"
    text = f"“{collection}” has {shorten(', '.join(sources), 300)} already. To keep both, rename the new file."
    return _build_confirmation("Replace", what, text, services.collections.used_by(principal, collection))


def prompt_to_remove_account(services: Services, principal: Principal, name: str) -> Confirmation:
    text = (
        "They are signed out, leave their groups and projects, and their API tokens stop working. An approval that "
        "names only them cannot be decided. What they decided stays in the audit log."
    )
    return _build_confirmation("Remove", name, text, services.accounts.used_by(principal, name))


def prompt_to_remove_group(services: Services, principal: Principal, name: str) -> Confirmation:
    text = "Its members keep their accounts. An approval that names only this group cannot be decided."
    if any(group.name == name and group.by_provider for group in services.groups.all(principal)):
        text += " Those who are in it by single sign-on come back when they next sign in."
    return _build_confirmation("Remove", f"the group @{name}", text, services.groups.used_by(principal, name))


def _build_confirmation(verb: str, what: str, text: str, found: list[Dependent]) -> Confirmation:
    caption = "What depends on it" if found else "Nothing in this studio depends on it."
    return Confirmation(f"{verb} {what}?", text, verb, found, caption)


def _flow_callers(services: Services, principal: Principal, id: str) -> list[Dependent]:
    """What starts a flow's published version."""
    clients = [
        Dependent("Outside callers", f"Programs, chat clients and MCP clients can call it as {flow.name}.")
        for flow in services.publishing.all(principal)
        if flow.id == id
    ]
    triggers = services.triggers.of_flow(principal, id)
    return [*clients, *(Dependent(f"A {one.noun}", one.describe(", ")) for one in triggers)]
