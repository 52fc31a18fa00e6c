"""Values as a template sees them. MiniJinja calls any public Python method, so these views have none that write."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine.values import to_json


def view(value: Any, misses: list[str]) -> Any:
    """Wrap lazily, so that a template pays only for what it reads. Keys that it fails to find go into `misses`."""
    if isinstance(value, Mapping):
        return ObjectView(value, misses)
    return ListView(value, misses) if isinstance(value, list) else value


def plain(value: Any) -> Any:
    """Unwrap a template's result."""
    if isinstance(value, View):
        return dict(value._data) if isinstance(value, ObjectView) else value._data
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, str) else value


class View:
    def __init__(self, data: Any, misses: list[str]) -> None:
        self._data, self._misses = data, misses

    def __len__(self) -> int:
        return len(self._data)

    def __str__(self) -> str:
        return to_json(plain(self))

    def __eq__(self, other: object) -> bool:
        return self._data == plain(other)

    def __lt__(self, other: object) -> bool:
        return to_json(plain(self)) < to_json(plain(other))

    def __gt__(self, other: object) -> bool:
        return to_json(plain(self)) > to_json(plain(other))


class ListView(View):
    def __getitem__(self, index: int) -> Any:
        return view(self._data[index], self._misses)


Sequence.register(ListView)  # pyright: ignore[reportAttributeAccessIssue]


class ObjectView(View):
    _just_missed: str | None = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __getitem__(self, key: str) -> Any:
        if key not in self._data:
            self._just_missed = key
            self._misses.append(str(key))
        return view(self._data[key], self._misses)

    def __getattr__(self, name: str) -> Any:
        # `x.items` tries the key and then the attribute, and must stay undefined; `x.items()` comes straight here.
        is_lookup, self._just_missed = name == self._just_missed, None
        if not is_lookup:
            match name:
                case "keys":
                    return lambda: list(self)
                case "values":
                    return lambda: [self[key] for key in self]
                case "items":
                    return lambda: [(key, self[key]) for key in self]
                case "get":
                    return lambda key, default=None: self[key] if key in self._data else default
        raise AttributeError(f'an object has no method "{name}" in a template')
