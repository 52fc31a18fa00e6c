"""Who may decide an interrupt: its approvers and invitees, less whoever `not_own` or a project keeps out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from engine.errors import Forbidden
from engine.settings import Settings
from engine.store import Store
from engine.store.runs.interrupts import Tally
from engine.values import shorten

Vote = Mapping[str, Any]  # an entry of `approvals`

NEEDS_ACCOUNTS = "Only accounts tell people apart, and there are none here. Add them with `wayline user add`."


class Person(NamedTuple):
    """Whoever decides. An invitee has an `address`, and the name of its account if it has one."""

    name: str
    address: str | None = None

    @classmethod
    def of(cls, vote: Vote) -> Person:
        return cls(vote["by"], vote.get("invitee"))


class Deciders:
    """The people who may decide one request, as accounts, groups and projects stand now. Its methods block.

    `request` is the `interrupt` event, or its terms.
    """

    def __init__(self, store: Store, request: Mapping[str, Any], run: str) -> None:
        self._store, self._request, self._run = store, request, run
        self._approvers: list[str] = request.get("approvers") or []
        self._invited = [address.casefold() for address in request.get("invite", ())]
        self.quorum: int = request.get("quorum", 1)

    def account(self, name: str | None) -> Person | None:
        """The person that an account decides as, or None for whoever is at the machine. Raises Forbidden.

        The library has no account, so where one is needed it is that of WAYLINE_API_TOKEN.
        """
        has_rules = self._approvers or self._request.get("not_own") or self.quorum > 1
        if not has_rules or (self.quorum == 1 and not self._store.accounts.exist()):
            return Person(name) if name else None
        if (name := name or self._store.accounts.local_account(Settings().api_token)) is None:
            raise Forbidden(
                f'"{self._request["node"]}" says who may decide it. '
                "Use the studio, or set WAYLINE_API_TOKEN to your token."
            )
        if reason := self.why_forbidden(name):
            raise Forbidden(reason)
        if name not in self._reviewers:
            raise Forbidden("You have no access to this flow's project. Ask an admin.")
        return Person(name)

    def invitee(self, address: str) -> Person:
        """The person that an invited address decides as. Raises Forbidden."""
        if (address := address.casefold()) not in self._invited:
            raise Forbidden("This address is not invited to decide this.")
        if not self._may_decide(person := self._invited_person(address)):
            raise Forbidden("You started this yourself, so someone else must decide.")
        return person

    def why_forbidden(self, name: str) -> str | None:
        """Why `approvers` or `not_own` keep this account from deciding, or None if they do not."""
        if self._approvers and name not in self._named:
            names = (f"a member of {one[1:]}" if one.startswith("@") else one for one in self._approvers)
            return f"Only {shorten(' or '.join(names), 300)} may decide this. Send them its link."
        if name in self._barred:
            which = "this run" if name == self._barred[0] else "the run that this one was forked from"
            return f"You started {which}, so someone else must decide. Send them its link."
        return None

    def accounts(self) -> list[str]:
        """The accounts that may decide."""
        return sorted(name for name in self._reviewers if not self.why_forbidden(name))

    def why_too_few(self) -> str | None:
        """Why the quorum cannot be reached, as the end of a sentence about the step, or None if it can."""
        if not self._store.accounts.exist():
            return f"needs {self.quorum} people to approve. {NEEDS_ACCOUNTS}" if self.quorum > 1 else None
        people = [Person(name) for name in self.accounts()]
        for person in filter(self._may_decide, map(self._invited_person, self._invited)):
            people += [] if any(self._are_same(person, other) for other in people) else [person]
        if len(people) >= self.quorum:
            return None
        who = f"only {shorten(' and '.join(person.name for person in people), 200)}" if people else "nobody"
        needs = f"{self.quorum} people" if self.quorum > 1 else "someone"
        causes = " ".join(self._causes_of_shortage())
        return f"needs {needs} to approve, and {who} could. {causes or 'Add accounts.'} Then resume the run."

    def has_approved(self, person: Person, votes: Sequence[Vote]) -> bool:
        return any(self._are_same(person, Person.of(vote)) for vote in votes)

    def tally(self, person: Person, votes: Sequence[Vote]) -> Tally:
        """How to count this person's yes. Of the `votes` so far, those lapse whose people may no longer decide."""
        valid: list[Vote] = []
        for vote in votes:
            if self._may_decide(voter := Person.of(vote)) and not self.has_approved(voter, valid):
                valid.append(vote)
        _ = self._owners  # read now, and not inside the store's transaction
        lapsed = [vote for vote in votes if vote not in valid]
        return Tally(self.quorum, lapsed, lambda vote: self._are_same(person, Person.of(vote)))

    def _causes_of_shortage(self) -> list[str]:
        accounts = {account.name for account in self._store.accounts.all()}
        unknown = [name for name in self._approvers if not accounts & self._accounts_named(name)]
        wanted = self._named & accounts if self._approvers else accounts
        causes = []
        if unknown:
            causes.append(f"No account is, or belongs to, {shorten(' or '.join(unknown), 200)}. Add one.")
        if wanted - self._reviewers:
            causes.append("Some accounts have no access to the flow's project. Grant it.")
        if wanted.intersection(self._barred):
            causes.append("Whoever started the run may not decide, so another approver is needed.")
        return causes

    def _may_decide(self, person: Person) -> bool:
        if person.address:
            return self._names_of(person).isdisjoint(self._barred)
        return person.name in self._reviewers and not self.why_forbidden(person.name)

    def _are_same(self, one: Person, other: Person) -> bool:
        return not self._names_of(one).isdisjoint(self._names_of(other))

    def _names_of(self, person: Person) -> set[str]:
        """All that a person may be known as. An address that several accounts share stands for each of them."""
        if not (address := person.address):
            return {person.name}
        first_owner = self._request.get("invited_accounts", {}).get(address, address)
        return {person.name, address, first_owner, *self._owners.get(address, ())}

    def _invited_person(self, address: str) -> Person:
        return Person(self._owners.get(address, [address])[0], address)

    def _accounts_named(self, approver: str) -> set[str]:
        name = approver.casefold()
        return set(self._store.groups.members(name[1:])) if name.startswith("@") else {name}

    @cached_property
    def _named(self) -> set[str]:
        """The accounts that `approvers` names, and those whose address is invited."""
        invited = (name for address in self._invited for name in self._owners.get(address, ()))
        return set(invited).union(*map(self._accounts_named, self._approvers))

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        """The accounts that have each address."""
        owners: dict[str, list[str]] = {}
        for account in self._store.accounts.all() if self._invited else ():
            for address in {account.name, (account.email or account.name).casefold()}:  # a name can be one too
                owners.setdefault(address, []).append(account.name)
        return owners

    @cached_property
    def _barred(self) -> list[str | None]:
        return self._store.runs.starters_with_ancestors(self._run) if self._request.get("not_own") else []

    @cached_property
    def _reviewers(self) -> set[str]:
        return self._store.projects.reviewers(self._store.summaries.metadata(self._run).flow_id)
