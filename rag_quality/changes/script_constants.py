"""String constants of a TypeScript or JavaScript file, read with tree-sitter."""

import re
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from rag_quality.changes.constants import Pieces, Reference, SourceFile

BINDINGS = """
(variable_declarator name: (identifier) @name value: (_) @value)
(public_field_definition name: (_) @name value: (_) @value)
(pair key: (_) @name value: (_) @value)
(assignment_expression left: (member_expression property: (_) @name) right: (_) @value)
"""
SCOPES = {
    "variable_declarator": "name",
    "pair": "key",
    "class_declaration": "name",
    "function_declaration": "name",
    "method_definition": "name",
    "public_field_definition": "name",
}
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


class ScriptFile(SourceFile[Node]):
    def __init__(self, source: str, *, allows_jsx: bool) -> None:
        super().__init__()
        language, bindings = _grammar(allows_jsx)
        root = Parser(language).parse(source.encode()).root_node
        for _, found in QueryCursor(bindings).matches(root):
            name, value = found["name"][0], found["value"][0]
            if not value.has_error:
                self.values.setdefault(_dotted_name(name), (name.start_point.row + 1, []))[1].append(value)

    def pieces(self, node: Node) -> Pieces:
        match node.type:
            case "string_fragment":
                yield _source(node)
            case "escape_sequence":
                yield _unescaped(_source(node)[1:])
            case "identifier" | "member_expression" | "template_substitution":
                name = "".join(_source(node).split()).removeprefix("${").removesuffix("}")
                yield Reference(name, f"${{{name}}}")
            case "call_expression":
                yield from self._call_pieces(node)
            case "as_expression" | "satisfies_expression":
                yield from self.pieces(node.named_children[0])
            case _:
                if node.type in ("string", "template_string"):
                    yield ""  # an empty prompt is still text
                for child in node.named_children:
                    yield from self.pieces(child)

    def _call_pieces(self, call: Node) -> Pieces:
        function, arguments = call.named_children[0], call.named_children[-1]
        receiver = function.child_by_field_name("object")
        if receiver and receiver.type == "array" and _source(function).endswith("join"):
            for place, item in enumerate(child for child in receiver.named_children if child.type != "comment"):
                yield from self.pieces(arguments) if place else ()
                yield from self.pieces(item)
            return
        if receiver and (receiver.type != "identifier" or _source(receiver) in self.values):
            yield from self.pieces(receiver)
        yield from self.pieces(arguments)


@cache
def _grammar(allows_jsx: bool) -> tuple[Language, Query]:
    """TypeScript's grammars read JavaScript too."""
    language = Language(
        tree_sitter_typescript.language_tsx() if allows_jsx else tree_sitter_typescript.language_typescript()
    )
    return language, Query(language, BINDINGS)


def _source(node: Node) -> str:
    return (node.text or b"").decode()


def _dotted_name(name: Node) -> str:
    parts, scope = [name], name.parent
    while scope and (scope := scope.parent):
        if scope.type in SCOPES and (outer := scope.child_by_field_name(SCOPES[scope.type])):
            parts.append(outer)
    return ".".join(_source(part).strip("'\"") for part in reversed(parts))


def _unescaped(escape: str) -> str:
    if code := re.fullmatch(r"[ux]\{?([0-9a-fA-F]+)\}?", escape):
        return chr(int(code[1], 16))
    return ESCAPES.get(escape, escape)
