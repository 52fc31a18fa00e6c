"""Presence: who else has a flow open in the editor, and where they are in it."""

from hashlib import blake2s

from sqlalchemy import URL

from engine.services.permissions import FLOW, Permission, Principal, public, requires
from engine.store import Store
from engine.store.presence import Participant, PresenceRegistry

__all__ = ["Participant", "PresenceService"]


class PresenceService:
    """Lets the readers of a flow see each other. It stores nothing."""

    def __init__(self, store: Store) -> None:
        location = store.database.location
        self._store, self._registry = store, PresenceRegistry(location if isinstance(location, URL) else None)

    @requires(Permission.READ, on=FLOW)
    async def join(self, principal: Principal, id: str, page: str) -> Participant:
        """A page as a participant, to hold in a `with` block. `page` is the same each time that it connects."""
        # Others learn only a digest, with which they can pass neither for this page nor for its edits.
        digest = blake2s(ascii((principal.account, page)).encode(), digest_size=8).hexdigest()
        return Participant(self._registry, id, {"id": digest, "name": principal.account})

    @public
    async def relay_forever(self) -> None:
        """Share presence with the other studios on the database, until cancelled. A server runs this once."""
        await self._registry.relay_forever()
