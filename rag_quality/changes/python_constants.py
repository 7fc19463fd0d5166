"""String constants of a Python file. It is parsed, never run."""

import ast
import warnings
from collections.abc import Iterable

from rag_quality.changes.constants import Pieces, Reference, SourceFile


class PythonFile(SourceFile[ast.AST]):
    def __init__(self, source: str) -> None:
        super().__init__()
        try:
            with warnings.catch_warnings(action="ignore"):
                self._collect(ast.parse(source).body, "")
        except SyntaxError as error:
            raise ValueError(f"cannot be parsed: {error.msg} on line {error.lineno}") from None

    def _collect(self, statements: Iterable[ast.AST], prefix: str) -> None:
        for node in statements:
            match node:
                case ast.Assign(targets=[ast.Name(name), *_]) | ast.AnnAssign(target=ast.Name(name)) if node.value:
                    self._add(prefix + name, node.lineno, node.value)
                case ast.AugAssign(target=ast.Name(name)) if prefix + name in self.values:
                    self.values[prefix + name][1].append(node.value)
                case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._collect(node.body, f"{prefix}{node.name}.")
                case ast.stmt() | ast.ExceptHandler():
                    self._collect(ast.iter_child_nodes(node), prefix)

    def _add(self, name: str, line: int, value: ast.expr) -> None:
        # A second assignment may be another branch, or build on the first: an edit to either counts.
        self.values.setdefault(name, (line, []))[1].append(value)
        if isinstance(value, ast.Dict):
            for key, item in zip(value.keys, value.values, strict=True):
                if isinstance(key, ast.Constant):
                    self._add(f"{name}.{key.value!s}", key.lineno, item)

    def pieces(self, node: ast.AST) -> Pieces:
        match node:
            case ast.Constant(str() as text):
                yield text
            case ast.Name(name):
                yield Reference(name, f"{{{name}}}")
            case ast.FormattedValue(value):
                yield Reference(name := ast.unparse(value), f"{{{name}}}")
            case ast.Call(ast.Attribute(separator, "join"), [ast.List(items) | ast.Tuple(items)]):
                for place, item in enumerate(items):
                    yield from self.pieces(separator) if place else ()
                    yield from self.pieces(item)
            case ast.Call(function, arguments, keywords):
                receiver = [function.value] if isinstance(function, ast.Attribute) else []
                for child in (*receiver, *arguments, *keywords):
                    if child not in receiver or not isinstance(child, ast.Name) or child.id in self.values:
                        yield from self.pieces(child)
            case _:
                for part in ast.iter_child_nodes(node):
                    yield from self.pieces(part)
