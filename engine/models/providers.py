"""The providers that Settings offers, and a saved connection to one of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from engine.errors import WaylineError
from engine.runtime.fields import check_model_name


@dataclass(frozen=True)
class Provider:
    title: str
    prefix: str  # LiteLLM's
    address: str
    example: str
    hosted: bool = True  # a hosted provider has one address, and needs a key


PROVIDERS = {
    "openai": Provider("OpenAI", "openai", "https://api.openai.com/v1", "gpt-5.4-mini"),
    "anthropic": Provider("Anthropic", "anthropic", "https://api.anthropic.com", "claude-haiku-4-5"),
    "gemini": Provider(
        "Google Gemini", "gemini", "https://generativelanguage.googleapis.com/v1beta", "gemini-flash-latest"
    ),
    "mistral": Provider("Mistral", "mistral", "https://api.mistral.ai/v1", "mistral-small-latest"),
    "groq": Provider("Groq", "groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-20b"),
    "deepseek": Provider("DeepSeek", "deepseek", "https://api.deepseek.com", "deepseek-flash"),
    "openrouter": Provider("OpenRouter", "openrouter", "https://openrouter.ai/api/v1", "openai/gpt-5.4-mini"),
    "ollama": Provider("Ollama", "ollama_chat", "http://localhost:11434", "llama3.2", hosted=False),
    "compatible": Provider("OpenAI-compatible", "openai", "", "", hosted=False),
}


@dataclass(frozen=True)
class Connection:
    """A model, where it is, and the key that was saved for that address alone."""

    model: str
    provider: str
    address: str
    key: str | None = field(default="", repr=False)  # None if the saved key can no longer be decrypted

    @classmethod
    def from_form(cls, provider: str, model: str, address: str = "", key: str = "") -> "Connection":
        if provider not in PROVIDERS:
            raise WaylineError(f'There is no provider "{provider}". Choose one of: {", ".join(PROVIDERS)}.')
        chosen = PROVIDERS[provider]
        model, key = model.strip(), key.strip()
        if chosen.hosted:
            model = model.removeprefix(f"{chosen.prefix}/")
        try:
            check_model_name(model)
        except ValueError:
            raise WaylineError("Enter the model's name, as its provider writes it, without spaces.") from None
        if chosen.hosted and not key:
            raise WaylineError(f"Enter your {chosen.title} API key.")
        if not (key.isascii() and key.isprintable()):
            raise WaylineError("The API key holds a character that no key has. Copy it again.")
        return cls(f"{chosen.prefix}/{model}", provider, chosen.address if chosen.hosted else _checked(address), key)


def _checked(address: str) -> str:
    address = address.strip().rstrip("/").removesuffix("/chat/completions")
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


def connection_for(model: str, connections: Sequence[Connection]) -> Connection | None:
    """The connection saved for this very model, or else one to its provider, a hosted one first."""
    prefix = model.partition("/")[0]
    related = [c for c in connections if PROVIDERS[c.provider].prefix == prefix]
    return min(related, key=lambda c: (c.model != model, not PROVIDERS[c.provider].hosted), default=None)
