"""Flows, runs and what the operator has set up, in SQLModel tables."""

from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from sqlalchemy import URL

from engine.store.account_invitations import AccountInvitationStore
from engine.store.accounts import AccountStore
from engine.store.announcements import AnnouncementStore
from engine.store.audit import AuditStore
from engine.store.collections.collection_store import CollectionStore
from engine.store.connections import ConnectionStore
from engine.store.datasets.dataset_store import DatasetStore
from engine.store.datasets.history import FlowHistory
from engine.store.db.database import Database, resolve
from engine.store.debugging import DebugMarkStore
from engine.store.deliveries import DeliveryStore
from engine.store.evaluations import EvaluationStore
from engine.store.files import FileStore
from engine.store.flows.flow_store import FlowStore
from engine.store.flows.gates import GateStore
from engine.store.flows.limits import LimitStore
from engine.store.flows.listing import FlowListStore
from engine.store.flows.mail_triggers import MailTriggerStore
from engine.store.flows.triggers import TriggerStore
from engine.store.flows.versions import VersionStore
from engine.store.groups import GroupStore
from engine.store.identities import IdentityStore
from engine.store.invitations import InvitationStore
from engine.store.oauth_tokens import SignInStore
from engine.store.projects import ProjectStore
from engine.store.runs.batches import BatchStore
from engine.store.runs.interrupts import InterruptStore
from engine.store.runs.jobs import JobQueue
from engine.store.runs.journal import JournalStore
from engine.store.runs.lists import ListStore
from engine.store.runs.retention import Retention
from engine.store.runs.run_queue import RunQueue
from engine.store.runs.run_store import RunStore
from engine.store.runs.starts import StartStore
from engine.store.runs.summaries import SummaryStore
from engine.store.runs.threads import ThreadStore
from engine.store.runs.totals import TotalStore
from engine.store.shares import ShareStore
from engine.store.visits import VisitStore


class Store:
    """One database, with a repository for each group of tables.

    Their methods block, so async code calls them in a thread. `journal.append` and `starts.add` are awaited.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.flows = FlowStore(database)
        self.flow_list = FlowListStore(database)
        self.versions = VersionStore(database)
        self.debug_marks = DebugMarkStore(database)
        self.gates = GateStore(database)
        self.batches = BatchStore(database)
        self.evaluations = EvaluationStore(database)
        self.lists = ListStore(database)
        self.summaries = SummaryStore(database)
        self.totals = TotalStore(database)
        self.runs = RunStore(database)
        self.starts = StartStore(database)
        self.run_queue = RunQueue(database)
        self.limits = LimitStore(database)
        self.jobs = JobQueue(database)
        self.retention = Retention(database)
        self.journal = JournalStore(database)
        self.interrupts = InterruptStore(database)
        self.connections = ConnectionStore(database)
        self.sign_ins = SignInStore(database)
        self.datasets = DatasetStore(database)
        self.flow_history = FlowHistory(database)
        self.threads = ThreadStore(database)
        self.files = FileStore(database)
        self.accounts = AccountStore(database)
        self.account_invitations = AccountInvitationStore(database)
        self.identities = IdentityStore(database)
        self.groups = GroupStore(database)
        self.projects = ProjectStore(database)
        self.announcements = AnnouncementStore(database)
        self.invitations = InvitationStore(database)
        self.shares = ShareStore(database)
        self.visits = VisitStore(database)
        self.audit = AuditStore(database)
        self.triggers = TriggerStore(database)
        self.mail_triggers = MailTriggerStore(database)
        self.deliveries = DeliveryStore(database)
        self.collections = CollectionStore(database)


_open: WeakValueDictionary[Path | URL, Store] = WeakValueDictionary()
_opening = Lock()


def open_store(location: str | Path | None) -> Store:
    """The store at a path or a URL, or for None a new one in memory.

    Runs on one database share a store, and so share commits.
    """
    if location is None:
        return Store(Database(None))
    with _opening:
        store = _open[resolve(location)] = find_open_store(location) or Store(Database(resolve(location)))
    return store


def find_open_store(location: str | Path) -> Store | None:
    """The store at this location, if this process has it open. Does not block."""
    # A key is resolved, so a path that is one needs no look at each of its folders.
    store = (isinstance(location, Path) and _open.get(location)) or _open.get(resolve(location))
    return store if store and (store.database.path is None or store.database.path.exists()) else None
