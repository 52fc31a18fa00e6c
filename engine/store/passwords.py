"""Hashing and verifying passwords."""

import secrets
from functools import cache
from typing import TYPE_CHECKING

from engine.errors import WaylineError

if TYPE_CHECKING:
    from pwdlib import PasswordHash

PASSWORD_LENGTHS = range(10, 1001)


def hash_password(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        raise WaylineError(f"A password needs {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]:,} characters.")
    return _hasher().hash(_encode_text(password))


def verify_password(password: str, hashed: str | None) -> bool:
    """Whether the password has this hash. Without one it takes as long, so that an unknown name is not given away."""
    return _hasher().verify(_encode_text(password), hashed or _dummy_hash())


def _encode_text(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


@cache
def _hasher() -> "PasswordHash":
    from pwdlib import PasswordHash

    return PasswordHash.recommended()  # Argon2id


@cache
def _dummy_hash() -> str:
    """A hash to verify against when the name is unknown."""
    return _hasher().hash(secrets.token_hex())
