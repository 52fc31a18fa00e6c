"""What a person is told before something is removed, replaced or published. None means that there is nothing to ask."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from engine.errors import FlowError
from engine.flow.document import Raw
from engine.flow.validation import validate
from engine.nodes.approval import Approval
from engine.runs.blocking import block_on
from engine.store import Store
from engine.values import shorten
from engine.workbench.testing import tests_of
from studio import dependents
from studio.dependents import Dependent


@dataclass
class Confirmation:
    heading: str = ""
    text: str = ""
    verb: str = ""
    listed: list[Dependent] = field(default_factory=list)
    caption: str = ""  # above the list


def delete_flow(store: Store, id: str) -> Confirmation:
    text = "It will be gone for good, with its versions. Its runs stay, and so does what they wait for."
    return _asking("Delete", f"“{store.flows.get(id).name}”", text, dependents.of_flow(store, id))


def withdraw(store: Store, id: str) -> Confirmation:
    text = "Until a version is published again, only the HTTP API can start this flow, and it runs the draft."
    return _asking("Withdraw", "the published version", text, dependents.of_flow(store, id))


def publish(store: Store, id: str, version: int) -> Confirmation | None:
    flow = json.loads(store.versions.document(id, version))
    try:
        found = [*_failing_tests(flow), *_unknown_approvers(store, flow)]
    except FlowError:
        return None  # publishing refuses it, and says why
    text = "Outside callers would get it as it is."
    return Confirmation(f"Publish version {version}?", text, "Publish anyway", found, "Problems") if found else None


def remove_secret(store: Store, name: str) -> Confirmation:
    text = "Its value cannot be got back. A step that names it will fail."
    return _asking("Remove", f"the secret “{name}”", text, dependents.of_secret(store, name))


def replace_secret(store: Store, name: str) -> Confirmation | None:
    if not (old := store.secrets.find(name)):
        return None
    text = f"A secret of this name is saved for {', '.join(old.origins)}. Its value cannot be got back."
    return _asking("Replace", f"the secret “{name}”", text, dependents.of_secret(store, name))


def remove_server(store: Store, name: str) -> Confirmation:
    text = "A step that names it will fail."
    return _asking("Remove", f"the MCP server “{name}”", text, dependents.of_server(store, name))


def replace_server(store: Store, name: str) -> Confirmation | None:
    if not (old := store.servers.find(name)):
        return None
    text = f"A server of this name is saved: {old.shown}. Its set-up cannot be got back."
    return _asking("Replace", f"the MCP server “{name}”", text, dependents.of_server(store, name))


def remove_model(store: Store, model: str) -> Confirmation:
    text, models = "Its key cannot be got back.", [connection.model for connection in store.connections.all()]
    if store.connections.default_model() == model:
        others = [other for other in models if other != model]
        text += f" It is the default, and {f'{others[0]} is next in line' if others else 'no other is connected'}."
    return _asking("Remove", model, text, dependents.of_model(store, model))


def replace_model(store: Store, model: str) -> Confirmation | None:
    if all(connection.model != model for connection in store.connections.all()):
        return None
    text = "This model is connected already. If the test call succeeds, its address and key are replaced."
    return _asking("Replace", model, text, dependents.of_model(store, model))


def remove_channel(store: Store, name: str) -> Confirmation:
    text = "Its address cannot be got back, and what it has not yet sent is dropped."
    return _asking("Remove", f"the channel “{name}”", text, dependents.of_channel(store, name))


def replace_channel(store: Store, name: str) -> Confirmation | None:
    if not (old := next((channel for channel in store.channels.all() if channel.name == name), None)):
        return None
    text = f"A channel of this name is saved: {old.service}, {old.occasions}. Its address cannot be got back."
    text += " Its signing secret is no longer used." if old.secret else ""
    return _asking("Replace", f"the channel “{name}”", text, dependents.of_channel(store, name))


def remove_documents(store: Store, collection: str, source: str) -> Confirmation:
    """Without a `source`, the whole collection."""
    what, text = f"the collection “{collection}”", "Its documents go with it. A step that names it will fail."
    if source:
        what, text = f"“{source}”", f"A search of “{collection}” will no longer find it."
    return _asking("Remove", what, text, dependents.of_collection(store, collection))


def replace_documents(store: Store, collection: str, *sources: str) -> Confirmation:
    what = f"“{sources[0]}”" if len(sources) == 1 else f"{len(sources)} documents"
    text = f"“{collection}” has {shorten(', '.join(sources), 300)} already. To keep both, rename the new file."
    return _asking("Replace", what, text, dependents.of_collection(store, collection))


def remove_account(store: Store, name: str) -> Confirmation:
    text = (
        "They are signed out, and their API tokens stop working. An approval that names only them cannot be decided. "
        "What they decided stays in the audit log."
    )
    return _asking("Remove", name, text, dependents.of_account(store, name))


def _asking(verb: str, what: str, text: str, found: list[Dependent]) -> Confirmation:
    caption = "What depends on it" if found else "Nothing in this studio depends on it."
    return Confirmation(f"{verb} {what}?", text, verb, found, caption)


def _failing_tests(flow: Raw) -> Iterator[Dependent]:
    for test in tests_of(flow):
        if departure := block_on(test.departure):
            yield Dependent(f"The test “{test.name}” fails", shorten(departure, 300))


def _unknown_approvers(store: Store, flow: Raw) -> Iterator[Dependent]:
    accounts = {account.name for account in store.accounts.all()}
    nodes = (node for _, holder in validate(flow)[0].with_sub_flows() for node in holder.all_nodes())
    for node in (node for node in nodes if isinstance(node, Approval)):
        if unknown := [name for name in node.approvers if name.casefold() not in accounts]:
            if not accounts:
                effect = "There are no accounts yet, so anyone at this machine can decide it."
            elif unknown == node.approvers:
                effect = "Nobody can decide it. Correct the name, or have an admin add the account."
            else:
                effect = "Only its other approvers can decide it."
            yield Dependent(f"No account is called {shorten(' or '.join(unknown), 120)}", f"{node.title}: {effect}")
