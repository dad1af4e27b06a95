"""The description of one option, from which each interface makes its own grammar."""

from dataclasses import dataclass, field
from enum import Enum, auto
from numbers import Integral
from typing import Any

from e2efold.errors import InputError

Sphere = tuple[float, float, float, float]
"""A centre and a radius, in Å."""


class Kind(Enum):
    """What an option takes. Each interface has one parser a kind."""

    FLAG = auto()
    INTEGER = auto()
    NUMBER = auto()
    TEXT = auto()
    TEXT_OR_FILE = auto()
    FILE = auto()
    STRUCTURE = auto()
    """A file or, in a viewer, open chains."""
    ATOMS = auto()
    """A file or, in a viewer, any atoms."""
    MAP = auto()
    """A file or, in a viewer, an open map."""
    REGION = auto()
    """Four numbers or, in a viewer, the atoms that they enclose."""
    RESTRAINTS = auto()
    """A file or, in a viewer, lines drawn between atoms."""
    NEW_FILE = auto()
    FOLDER = auto()


FILE_KINDS = (
    Kind.FILE,
    Kind.STRUCTURE,
    Kind.ATOMS,
    Kind.MAP,
    Kind.TEXT_OR_FILE,
    Kind.RESTRAINTS,
)
"""Those that may name a file to read."""


@dataclass(frozen=True)
class Option:
    """All that is to be said about an option, but for its name."""

    kind: Kind
    commands: str
    """Those that take it, with spaces between."""
    value: str
    """What stands for its value in a usage line, such as `FILE`."""
    help: str
    default: Any = None
    choices: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """Values that never mean a file."""
    bounds: tuple[int, int] | None = None
    several: bool = False
    """Whether it may be given more than once."""
    in_viewers: str | bool = True
    """Its keyword there, if that differs; False if a selection does its job."""

    def applies_to(self, command: str) -> bool:
        return command in self.commands.split()

    def each(self, value: Any) -> list[Any]:
        """The values that were given: none, one or, where that is allowed, several."""
        if self.several and isinstance(value, list | tuple):
            return list(value)
        return [] if value is None else [value]

    def is_word(self, value: Any) -> bool:
        return isinstance(value, str) and value.lower() in self.words

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that is out of bounds."""
        if value is self.default:
            return
        if self.choices and value not in self.choices:
            raise InputError(f"`{name}` must be one of {', '.join(self.choices)}.")
        if self.bounds:
            least, most = self.bounds
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                raise InputError(
                    f"`{name}` must be from {least} to {most:,}, not {value}."
                )


def option(kind: Kind, commands: str, value: str, help: str, **more: Any) -> Any:
    """A field of `Options`. The arguments are those of `Option`."""
    declared = Option(kind, commands, value, help, **more)
    return field(default=declared.default, metadata={"option": declared})


def parse_sphere(text: str) -> Sphere:
    """Read `X,Y,Z,RADIUS`, with or without brackets."""
    try:
        x, y, z, radius = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise InputError(
            f"The region must be four numbers, X,Y,Z,RADIUS, not {text!r}."
        ) from None
    return x, y, z, radius
