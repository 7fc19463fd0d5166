"""What reading a string constant takes, whatever the language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct

Node = TypeVar("Node")


class Prompt(Struct, frozen=True):
    text: str  # with other constants of the file filled in
    written: str  # with their placeholders left
    line: int


class Reference(Struct, frozen=True):
    """An expression in a prompt. If it names a constant of the file, that constant's text takes its place."""

    name: str
    placeholder: str


Pieces = Iterator[str | Reference]
Constants = dict[str, Callable[[], Prompt | None]]


class SourceFile(ABC, Generic[Node]):
    def __init__(self) -> None:
        self.values: dict[str, tuple[int, list[Node]]] = {}  # by dotted name: the line, and what is joined to make it

    @abstractmethod
    def pieces(self, node: Node) -> Pieces:
        """The strings of an expression in order, decoded, so that re-quoting or re-wrapping changes nothing."""

    def constants(self) -> Constants:
        return {name: partial(self._prompt, name, frozenset()) for name in self.values}

    def _prompt(self, name: str, within: frozenset[str]) -> Prompt | None:
        if name not in self.values or name in within:
            return None
        (line, nodes), text, written, has_text = self.values[name], "", "", False
        for piece in (piece for node in nodes for piece in self.pieces(node)):
            if isinstance(piece, str):
                text, written, has_text = text + piece, written + piece, True
            else:
                other = self._prompt(piece.name, within | {name})
                text, written = text + (other.text if other else piece.placeholder), written + piece.placeholder
                has_text |= other is not None
        return Prompt(_paired(text), _paired(written), line) if has_text else None


def _paired(text: str) -> str:
    """An emoji may be written as two escapes, each half of it."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
