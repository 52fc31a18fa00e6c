"""The WAYLINE_* environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WAYLINE_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("wayline", appauthor=False))
    db: str | None = None
    model: str | None = None
    allow_hosts: str = ""
    url: str | None = None  # where people reach the studio
    rate_limit: str = "6000/minute"
    api_token: str | None = None

    @property
    def allowed_hosts(self) -> list[str]:
        return self.allow_hosts.replace(",", " ").split()

    @property
    def database(self) -> str:
        return self.db or str(self.home.expanduser() / "wayline.db")

    @property
    def key_file(self) -> Path:
        return self.home.expanduser() / "secret.key"
