"""The connection type for models: which provider serves one, at what address, and with which credentials."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, SecretStr, field_validator
from pydantic.json_schema import SkipJsonSchema

from engine.connections import Connection
from engine.connectors.models.client import LiteLLMModels
from engine.connectors.models.loading import aload_litellm
from engine.connectors.models.providers import PROVIDERS, Endpoint
from engine.errors import WaylineError
from engine.redaction import is_dummy_key
from engine.runtime.chat import ModelError, ModelRequest, ignore_text, text_message
from engine.runtime.definition.fields import reject_unsafe_model_name
from engine.values import shorten

_ADVANCED: dict[str, Any] = {"advanced": True}
_ENCRYPTED = "It is stored encrypted, and sent to this provider alone."


class ModelConnection(Connection):
    """The models that agents call. An agent uses the default, unless it or its flow names another.

    Its name is the model's, with LiteLLM's prefix for the provider. Its key was saved for its address alone.
    """

    type_name = "model"
    icon = "sparkles"
    form_label = "Provider"
    test_before_saving = True
    has_default = True

    provider: str
    address: str
    key: SecretStr = SecretStr("")
    api_version: str = ""  # Azure's
    region: str = ""  # Bedrock's or Vertex AI's
    access_key_id: str = ""  # with one, `key` is AWS's secret access key
    max_concurrency: int | None = None
    context_window: int | None = None
    fallback: str = ""
    is_embedding: bool = False
    is_reranker: bool = False

    @field_validator("name")
    @classmethod
    def check_name(cls, name: str) -> str:
        try:
            reject_unsafe_model_name(name if name.isprintable() else "")
        except ValueError:
            raise WaylineError("Enter the model's name, as its provider writes it, without spaces.") from None
        return name

    @classmethod
    def create(cls, provider: str, model: str, address: str = "", key: str = "", **more: Any) -> Self:
        """Validate what a person entered. A hosted provider needs a key, and any other an address."""
        chosen, model, key = PROVIDERS[provider], model.strip(), key.strip()
        model = cls.check_name(model.removeprefix(f"{chosen.prefix}/") if chosen.hosted else model)
        if provider == "vertex":
            _parse_service_account(key)
        elif chosen.hosted and not key:
            raise WaylineError(f"Enter your {chosen.title} API key.")
        elif not (key.isascii() and key.isprintable()):
            raise WaylineError("The API key holds a character that no key has. Copy it again.")
        if provider in ("bedrock", "vertex") and not re.fullmatch(r"[a-z0-9-]+", more.get("region", "")):
            raise WaylineError("Enter the region's id, such as us-east-1 or europe-west4.")
        if provider == "azure":
            address, deployment, version = _parse_azure_url(address)
            model = cls.check_name(deployment) if deployment and model == chosen.example else model
            more["api_version"] = more.get("api_version") or version
        elif provider == "bedrock":
            address = f"https://bedrock-runtime.{more['region']}.amazonaws.com"
        else:
            address = chosen.address if chosen.hosted else _checked_address(address)
        if more.get("is_embedding") and more.get("is_reranker"):
            raise WaylineError("A model is either for embeddings or for reranking. Choose one.")
        name, fallback = f"{chosen.prefix}/{model}", more.get("fallback")
        if fallback and (fallback == name or "://" in fallback or not re.fullmatch(r"\w+/\S+", fallback)):
            raise WaylineError('The fallback must be another model, with its provider: "anthropic/claude-haiku-4-5".')
        return cls(name=name, provider=provider, address=address, key=SecretStr(key), **more)

    @classmethod
    def forms(cls) -> Mapping[str, type[Connection.Form]]:
        return {provider: _form_for(provider) for provider in PROVIDERS}

    @property
    def can_be_default(self) -> bool:
        return not (self.is_embedding or self.is_reranker)

    @property
    def endpoint(self) -> Endpoint:
        key = None if self.problem else self.key.get_secret_value()
        credentials = {} if key is None else self._credentials(key)
        settings = self.max_concurrency, self.context_window, self.fallback, self.is_embedding, self.is_reranker
        return Endpoint(self.name, self.provider, self.address, key, credentials, *settings)

    async def test(self) -> str:
        """Make a small real call, which no fallback may answer."""
        models = LiteLLMModels([replace(self.endpoint, fallback="")], self.name)
        if self.fallback and self.fallback.partition("/")[0] not in (await aload_litellm()).provider_list:
            raise WaylineError(f'No provider is known for the fallback "{self.fallback}". Check its spelling.')
        try:
            async with asyncio.timeout(60):
                if self.is_embedding:
                    [vector] = await models.embed(self.name, ["Hello"])
                    return f"{self.name} is connected. Its vectors have {len(vector):,} dimensions."
                if self.is_reranker:
                    await models.rerank(self.name, "Hello", ["Hello", "Goodbye"], 2)
                    return f"{self.name} is connected, and ranks passages."
                request = ModelRequest(None, [text_message("user", "Say hello in five words or fewer.")])
                answer = (await models.chat(request, ignore_text)).message["content"]
        except TimeoutError:
            raise WaylineError(f'"{self.name}" did not answer within a minute.') from None
        except ModelError as error:
            raise WaylineError(str(error)) from None
        return f"{self.name} is connected. It said: “{shorten(answer, 120)}”"

    def summary(self) -> str:
        provider = PROVIDERS[self.provider]
        parts = (
            provider.title if provider.hosted else self.address,
            self.region,
            "key saved" if self.key else "no key",
            self.is_embedding and "for embeddings",
            self.is_reranker and "for reranking",
            self.max_concurrency and f"{self.max_concurrency:,} at once",
            self.context_window and f"{self.context_window:,} tokens",
            self.fallback and f"falls back to {self.fallback}",
        )
        return " · ".join(part for part in parts if part)

    def secret_values(self) -> list[str]:
        if self.provider == "vertex" and self.key:
            return [key := self.key.get_secret_value(), _parse_service_account(key)["private_key"]]
        return [key for key in super().secret_values() if not is_dummy_key(key)]

    def _credentials(self, key: str) -> dict[str, str]:
        """LiteLLM's arguments. It would take whichever is left out from the environment, and so mix the two."""
        if self.provider == "vertex":
            project = _parse_service_account(key)["project_id"]
            given = {"vertex_credentials": key, "vertex_project": project, "vertex_location": self.region}
        elif self.access_key_id:
            given = {"aws_access_key_id": self.access_key_id, "aws_secret_access_key": key}
        else:
            given = {"api_key": key or "none", "api_version": self.api_version}
        given |= {"api_base": self.address, "aws_region_name": self.region if self.provider == "bedrock" else ""}
        unset = {"api_key": "", "aws_session_token": ""} if self.access_key_id else {}
        return unset | {name: value for name, value in given.items() if value}


@cache
def _form_for(id: str) -> type[Connection.Form]:
    provider = PROVIDERS[id]
    key_title, key_help = {
        "bedrock": ("API key, or secret access key", _ENCRYPTED),
        "vertex": ("Service account key", "Paste the whole of its JSON file. It is stored encrypted."),
    }.get(id, ("API key" if provider.hosted else "API key, if the server asks for one", _ENCRYPTED))

    def shown_if(condition: bool) -> Any:
        return None if condition else SkipJsonSchema()  # pyright: ignore[reportCallIssue]

    class ProviderForm(Connection.Form):
        caption: ClassVar[str] = provider.title

        address: Annotated[str, shown_if(id == "azure" or not provider.hosted)] = Field(
            provider.address,
            examples=["https://NAME.openai.azure.com" if id == "azure" else "http://localhost:8080/v1"],
        )
        region: Annotated[str, shown_if(id in ("bedrock", "vertex"))] = {
            "bedrock": "us-east-1",
            "vertex": "global",
        }.get(id, "")
        name: str = Field(provider.example, title="Deployment" if id == "azure" else "Model")
        access_key_id: Annotated[str, shown_if(id == "bedrock")] = Field("", title="Access key id, if you use one")
        key: SecretStr = Field(SecretStr(""), title=key_title, description=key_help)
        api_version: Annotated[str, shown_if(id == "azure")] = Field(
            "", title="API version", json_schema_extra=_ADVANCED
        )
        max_concurrency: int | None = Field(
            None,
            gt=0,
            le=100_000,
            title="Calls at once",
            description="In each process. Others wait.",
            json_schema_extra=_ADVANCED,
        )
        context_window: int | None = Field(
            None,
            ge=256,
            le=100_000_000,
            description="In tokens. Older messages are left out to fit it.",
            json_schema_extra=_ADVANCED,
        )
        fallback: str = Field(
            "",
            description="It answers while this one is down or at its rate limit.",
            examples=["anthropic/claude-haiku-4-5"],
            json_schema_extra=_ADVANCED | {"model": True},
        )
        is_embedding: bool = Field(False, title="Use it for embeddings, not for chat", json_schema_extra=_ADVANCED)
        is_reranker: Annotated[bool, shown_if(id == "compatible")] = Field(
            False, title="Use it for reranking, not for chat", json_schema_extra=_ADVANCED
        )

        def to_connection(self) -> ModelConnection:
            more = self.model_dump(exclude={"name", "address", "key"})
            return ModelConnection.create(id, self.name, self.address, self.key.get_secret_value(), **more)

    return ProviderForm


def _checked_address(address: str) -> str:
    address = address.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
    address = address.removesuffix("/rerank")
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid, parts = False, None
    if not is_valid or parts is None:
        raise WaylineError("Enter the server's address, such as http://localhost:8080/v1.")
    if parts.username or parts.query:
        raise WaylineError("The address is stored unencrypted, so it may hold no password or query. Use the key field.")
    return address


def _parse_azure_url(address: str) -> tuple[str, str, str]:
    """A resource's address, a deployment and an API version. Azure's portal shows one URL that has all three."""
    url, _, query = address.strip().partition("?")
    deployment = url.partition("/deployments/")[2].partition("/")[0]
    version = parse_qs(query).get("api-version", ["v1" if "/openai/v1" in url else ""])[0]
    return re.sub(r"(?<!/)/openai(/.*)?$", "", _checked_address(url)), deployment, version


def _parse_service_account(key: str) -> dict[str, Any]:
    """Google's other types of credential file can name a program to run or a file to send, so they are refused."""
    try:
        match json.loads(key):
            case {"type": "service_account", "project_id": str(), "private_key": str()} as account:
                return account
    except ValueError:
        pass
    raise WaylineError(
        "Paste the whole JSON file of a service account's key. Google Cloud's console makes one, in IAM."
    )
