"""Leases, which give a run one owner at a time. Every write checks the epoch, so a former owner can do no harm."""

import itertools
import os
import secrets
import socket
import time
from dataclasses import dataclass, field
from typing import Any

import psutil
from sqlalchemy import Row

from engine.errors import StoreError
from engine.store.db.tables import RunRow

LEASE_SECONDS = 30

_PROCESS, _numbers = secrets.token_hex(4), itertools.count()
_held_here: set[str] = set()


def _new_owner() -> str:
    return f"{socket.gethostname()} {os.getpid()} {_PROCESS}{next(_numbers):x}"


@dataclass(eq=False)
class Lease:
    """The right to execute a run until a given time. Each new owner's `epoch` is one higher."""

    run: str
    epoch: int
    seconds: float = LEASE_SECONDS
    owner: str = field(default_factory=_new_owner)
    until: float = 0  # as last stored
    has_budget: bool = False  # whether the run's flow is known to have a monthly budget
    holds_place: bool = False  # whether other runs may be queued behind this one

    def start_term(self) -> dict[str, str | float]:
        """Start the lease now, and return the columns that record it in the run's row."""
        self.until = time.time() + self.seconds
        return {"owner": self.owner, "epoch": self.epoch, "lease_until": self.until}

    def is_current(self) -> bool:
        return time.time() < self.until

    def mark_in_use(self) -> None:
        """Mark it as in use by this process, so that it counts as live here even after it has expired."""
        _held_here.add(self.owner)

    def mark_unused(self) -> None:
        """Undo `mark_in_use`."""
        _held_here.discard(self.owner)


class LeaseLost(StoreError):
    """Another process has taken the run over."""


def has_live_owner(run: RunRow | Row[Any]) -> bool:
    """Whether some process is executing the run.

    On this machine a dead owner shows at once. Elsewhere, or if it hangs, its lease has to run out.
    """
    if run.owner is None:
        return False
    if run.owner in _held_here:
        return True
    if run.lease_until < time.time():
        return False
    host, pid, _ = run.owner.rsplit(" ", 2)
    return host != socket.gethostname() or (int(pid) != os.getpid() and _is_process_alive(int(pid)))


def _is_process_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
