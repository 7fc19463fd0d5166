"""Translates answer contracts to SQL."""

import json
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from rag_quality.config.model import ContractConfig, Settings, as_list
from rag_quality.errors import ConfigError, first_line
from rag_quality.rules.model import faults_column
from rag_quality.sqltext import identifier, literal

# What \s means in JavaScript and Python. DuckDB's own misses the no-break and the ideographic space.
# The packs spell it out, so that users can copy their rules. A change alters the fingerprint of each rule that has it,
# and erased turns then lose their values for that rule.
SPACE = r"\s\x0B\p{Z}\x{FEFF}"


def contract_sql(name: str, contract: ContractConfig) -> str:
    """True if the answer keeps the contract, false if it breaks it, null if the contract does not apply."""
    demands = [f"contains(answer, {literal(text)})" for text in as_list(contract.contains)]
    demands += [_matches(_widen_spaces(pattern)) for pattern in as_list(contract.matches)]
    demands += [f"not {_matches(_widen_spaces(pattern))}" for pattern in as_list(contract.never_matches)]
    if contract.starts_with:
        openings = "|".join(re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", text) for text in as_list(contract.starts_with))
        demands.append(_matches(f"^[{SPACE}]*(?:{openings})"))
    if contract.json_schema is not None:
        demands.append(f"len({identifier(faults_column(name))}) = 0")
    applies = identifier(f"applies.{name}")
    return f"case when {applies} and answer != '' then {' and '.join(demands) or 'true'} end"


def faults_sql(name: str, contract: ContractConfig, settings: Settings) -> str:
    """The fields that fail the contract's schema; null if the contract does not apply."""
    schema = literal(_schema_text(name, contract.json_schema, settings))
    return f"case when {identifier(f'applies.{name}')} and answer != '' then schema_faults(answer, {schema}) end"


def schema_faults(answer: str, schema: str) -> list[str]:
    try:
        errors = list(_validator(schema)(json.loads(answer, parse_constant=_refuse)))
    except (ValueError, RecursionError):
        return ["(not JSON)"]
    paths = ([*error.instance_path, getattr(error.kind, "property", None)] for error in errors)
    return sorted(
        {
            ".".join("[]" if isinstance(part, int) else part for part in path if part is not None) or "(the whole)"
            for path in paths
        }
    )


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


@cache
def _validator(schema: str) -> Callable[[Any], Iterable[Any]]:
    import jsonschema_rs

    return jsonschema_rs.validator_for(json.loads(schema), offline=True).iter_errors


def _schema_text(name: str, schema: object, settings: Settings) -> str:
    """The schema is a table, JSON text, or the path of a JSON file."""
    try:
        if isinstance(schema, str):
            schema = json.loads(schema if schema.lstrip().startswith("{") else settings.resolve(schema).read_bytes())
        text = json.dumps(schema, sort_keys=True)
        _validator(text)
    except (OSError, ValueError, TypeError) as error:
        raise ConfigError(f"contracts.{name}.json_schema: {first_line(error)}") from None
    return text


def _matches(pattern: str) -> str:
    return f"regexp_matches(answer, {literal(pattern)})"


def _widen_spaces(pattern: str) -> str:
    def widen(token: re.Match[str]) -> str:
        if token[0].startswith("["):
            return re.sub(r"\\.", lambda escape: SPACE if escape[0] == r"\s" else escape[0], token[0])
        return {r"\s": f"[{SPACE}]", r"\S": f"[^{SPACE}]"}.get(token[0], token[0])

    return re.sub(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]", widen, pattern)
