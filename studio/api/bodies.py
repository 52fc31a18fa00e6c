"""The base class of the API's JSON request bodies."""

from pydantic import BaseModel, ConfigDict


class RequestBody(BaseModel):
    """A request's body. It refuses unknown fields, so that a misspelled option or limit is never ignored."""

    model_config = ConfigDict(extra="forbid")
