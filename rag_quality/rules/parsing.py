"""Asks DuckDB's parser what a rule refers to."""

import json
from collections.abc import Iterator
from typing import Any, Protocol

from msgspec import Struct

from rag_quality.errors import ConfigError
from rag_quality.sqltext import literals

UNNESTING = ("unnest", "unlist", "generate_subscripts", "regexp_split_to_table")


class Parser(Protocol):
    """Any connection to DuckDB."""

    def value(self, sql: str) -> Any: ...


class References(Struct, frozen=True):
    spellings: frozenset[str]
    strings: frozenset[str]

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name.lower() for name in self.spellings)


_parsed: dict[str, References] = {}  # a command that catches up assembles its rules three times


def enclosed(sql: str) -> str:
    return f"({sql}\n)"  # the line break ends any trailing comment


def parse_all(parser: Parser, expressions: list[tuple[str, str]]) -> list[References]:
    """The names and strings in each expression, which comes after its place in the config."""
    if new := [(place, sql) for place, sql in expressions if sql not in _parsed]:
        statements = literals(f"select {enclosed(sql)}" for _, sql in new)
        options = "skip_null := true, skip_empty := true, skip_default := true"
        trees = parser.value(f"select list_transform([{statements}], lambda sql: json_serialize_sql(sql, {options}))")
        for (place, sql), tree in zip(new, trees, strict=True):
            _parsed[sql] = _references(place, json.loads(tree))
    return [_parsed[sql] for _, sql in expressions]


def _references(place: str, tree: dict[str, Any]) -> References:
    if tree["error"]:
        raise ConfigError(f"{place}: {tree['error_message']}")
    select = tree["statements"][0]["node"]
    if (
        len(tree["statements"]) > 1
        or len(select.get("select_list", ())) != 1
        or select["from_table"]["type"] != "EMPTY"
    ):
        raise ConfigError(f"{place}: a rule is one SQL expression")
    if _adds_rows(select):
        raise ConfigError(f"{place}: unnest would make several rows of one turn; use a list function")
    names, strings = set(), set()
    for node, local in _walk(select, frozenset()):
        if node.get("class") in ("WINDOW", "STAR") or node.get("type") == "BASE_TABLE":
            raise ConfigError(f"{place}: a rule sees one turn, so it takes no window, star or table")
        # In events.has('x') the parser takes events for the function's schema.
        path = node.get("column_names") or node.get("qualified_name", {}).get("path", [])[:-1]
        if path and path[0].lower() not in local:
            names.add(path[0])
        if node.get("kind") == "STRING":
            strings.add(node.get("text", ""))
    return References(frozenset(names), frozenset(strings))


def _adds_rows(node: Any) -> bool:
    if isinstance(node, dict):
        return node.get("class") != "SUBQUERY" and (
            node.get("function_name") in UNNESTING or _adds_rows(list(node.values()))
        )
    return isinstance(node, list) and any(map(_adds_rows, node))


def _walk(node: Any, local: frozenset[str]) -> Iterator[tuple[dict[str, Any], frozenset[str]]]:
    """Each node, with the lambda parameters that are in scope there."""
    if isinstance(node, dict):
        if node.get("syntax_type") == "LAMBDA_KEYWORD":
            local |= {name.lower() for part, _ in _walk(node["lhs"], local) for name in part.get("column_names", ())}
        yield node, local
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            yield from _walk(child, local)
