"""The secrets that sign webhooks, in and out."""

import base64
import secrets


def new_secret() -> str:
    """In the form that every Standard Webhooks library takes."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
