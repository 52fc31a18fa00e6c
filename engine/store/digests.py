"""The digests under which tokens are stored, so that a copy of the database gives none of them away."""

import hashlib


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()
