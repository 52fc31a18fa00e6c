"""Flows, runs and what the operator has set up, in SQLModel tables."""

from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from engine.store.accounts import AccountStore
from engine.store.audit import AuditStore
from engine.store.batches import BatchStore
from engine.store.channels import ChannelStore
from engine.store.collections import CollectionStore
from engine.store.connections import ConnectionStore
from engine.store.database import Database, resolve
from engine.store.deliveries import DeliveryStore
from engine.store.flows import FlowStore
from engine.store.interrupts import InterruptStore
from engine.store.journal import JournalStore
from engine.store.lists import Lists
from engine.store.runs import RunStore
from engine.store.secrets import SecretStore
from engine.store.servers import ServerStore
from engine.store.threads import ThreadStore
from engine.store.triggers import TriggerStore
from engine.store.versions import VersionStore


class Store:
    """Every method of its parts blocks, so async code calls them in a thread."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.flows = FlowStore(database)
        self.versions = VersionStore(database)
        self.batches = BatchStore(database)
        self.lists = Lists(database)
        self.runs = RunStore(database)
        self.journal = JournalStore(database)
        self.interrupts = InterruptStore(database)
        self.connections = ConnectionStore(database)
        self.secrets = SecretStore(database)
        self.servers = ServerStore(database)
        self.threads = ThreadStore(database)
        self.accounts = AccountStore(database)
        self.audit = AuditStore(database)
        self.triggers = TriggerStore(database)
        self.channels = ChannelStore(database)
        self.deliveries = DeliveryStore(database)
        self.collections = CollectionStore(database)


_open: WeakValueDictionary[Path, Store] = WeakValueDictionary()
_opening = Lock()


def open_store(location: str | Path | None) -> Store:
    """A path or a URL; or None, for a store in memory. Runs on one file share a store, and so share commits."""
    if location is None:
        return Store(Database(None))
    path = resolve(location)
    with _opening:
        store = _open.get(path) if path.exists() else None
        store = _open[path] = store or Store(Database(path))
    return store
