"""The server's options. Each is also an `HMAX_*` environment variable."""

from typing import Annotated, Any

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hmax import settings


class ServerSettings(BaseSettings):
    """`hmax serve --help` describes the fields."""

    model_config = SettingsConfigDict(
        env_prefix="HMAX_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    host: str = settings.HOST
    port: int = Field(default=settings.PORT, ge=0, le=65535)
    default_model: str | None = None
    api_key: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    max_body_mb: float = Field(default=settings.MAX_BODY_MB, gt=0)
    max_megapixels: float = Field(default=settings.MAX_MEGAPIXELS, gt=0)
    queue_requests: int = Field(default=settings.QUEUE_REQUESTS, ge=1)
    queue_megapixels: float = Field(default=settings.QUEUE_MEGAPIXELS, gt=0)
    upload_timeout: float = Field(default=settings.UPLOAD_TIMEOUT, gt=0)

    @property
    def max_body_bytes(self) -> int:
        return round(self.max_body_mb * 2**20)

    @field_validator("api_key")
    @classmethod
    def _trim_key(cls, key: SecretStr | None) -> SecretStr | None:
        """A key that came from a file ends in a line break, which no header can carry."""
        if key is None:
            return None
        if not (trimmed := key.get_secret_value().strip()):
            raise ValueError("HMAX_API_KEY is only white space.")
        return SecretStr(trimmed)

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: Any) -> tuple[str, ...]:
        origins = tuple(origin.rstrip("/") for origin in _items(value))
        for origin in origins:
            if origin != "*" and (origin.count("/") != 2 or "://" not in origin):
                raise ValueError(f"A CORS origin is like https://app.example.com, not {origin!r}.")
        return origins

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, value: Any) -> tuple[str, ...]:
        hosts = tuple(_items(value))
        for host in hosts:
            if "/" in host or ("*" in host and host != "*"):
                raise ValueError(f"An allowed host is like hmax.example.com or *, not {host!r}.")
        return hosts


def _items(value: Any) -> list[str]:
    text = value if isinstance(value, str) else ",".join(value)
    return text.replace(",", " ").split()
