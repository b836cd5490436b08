"""Declaring a setting once, so that its check, its flag, its panel control and its JSON all agree."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self, TypeVar

from ..errors import UserError

T = TypeVar("T", str, int, float, bool)


@dataclass(frozen=True)
class Option:
    """`choices` maps each allowed value to its label and tooltip.

    Blender stores a choice by its position, so a new one goes last.
    """

    default: Any
    label: str
    help: str
    bounds: tuple[float, float] | None = None
    choices: Mapping[Any, tuple[str, str]] | None = None
    path: Literal["file", "folder"] | None = None

    def check(self, value: Any) -> None:
        # Python reads each undecodable byte of an argument as a surrogate. A path may hold such bytes.
        if isinstance(value, str) and not self.path and re.search("[\ud800-\udfff]", value):
            raise UserError(
                f"{self.label} is not UTF-8 text.",
                "Set the terminal, or the script that passes it, to UTF-8.",
            )
        if self.choices and value not in self.choices:
            allowed = ", ".join(map(str, self.choices))
            raise UserError(f"{self.label} cannot be {value!r}.", f"Use one of: {allowed}.")
        if self.bounds and not self.bounds[0] <= value <= self.bounds[1]:
            low, high = self.bounds
            raise UserError(f"{self.label} cannot be {value}.", f"Use a value from {low} to {high}.")


def option(
    default: T,
    label: str,
    help: str,
    bounds: tuple[float, float] | None = None,
    choices: Mapping[Any, tuple[str, str]] | None = None,
) -> T:
    return field(default=default, metadata={"option": Option(default, label, help, bounds, choices)})


def path_option(path: Literal["file", "folder"], label: str, help: str) -> str:
    return field(default="", metadata={"option": Option("", label, help, path=path)})


@dataclass(frozen=True)
class Settings:
    """A frozen dataclass whose fields are all declared with `option`."""

    def __post_init__(self) -> None:
        for name, declared in self.options():
            declared.check(getattr(self, name))

    @classmethod
    def options(cls) -> Iterator[tuple[str, Option]]:
        return ((each.name, each.metadata["option"]) for each in fields(cls))

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Take the values that belong to these settings; the rest keep their defaults."""
        return cls(**{name: values[name] for name, _ in cls.options() if name in values})

    def values(self) -> dict[str, Any]:
        return asdict(self)
