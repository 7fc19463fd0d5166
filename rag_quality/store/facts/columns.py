"""The SQL that works out each turn's facts from the rules."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

import duckdb

from rag_quality.errors import ConfigError, first_line
from rag_quality.rules.model import NARROW_FIELDS, WIDE_FIELDS, Rule, RuleSet
from rag_quality.rules.parsing import enclosed
from rag_quality.sqltext import identifier, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.erased import Editions
from rag_quality.store.facts.masked import LEFT_OUT, Doubts, maskable_fields

BUCKETS = 256
NUMBER = re.compile(r"\w*INT(EGER)?|DOUBLE|FLOAT|DECIMAL\(.*\)")
QUOTED_INPUT = re.compile(r"""(?<=string )'.*'(?= to )|(?<=Input: ).*|(?<=string ").*(?=" to )""")  # a user's own words
RULE_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError)
FIELDS = ", ".join(NARROW_FIELDS + WIDE_FIELDS)
FACT_INPUTS = f'{FIELDS}, "#id", "#session", "#user"'  # as restored_turns.sql gives them
LABELS = ("route", "model", "prompt_version")  # the narrow fields that are the source's own words
NOTHING_ERASED = Editions({}, {})
Types = dict[str, str]  # by column


class RuleFailure(ConfigError):
    """DuckDB says what went wrong but not in which rule. Running them one by one finds out."""


class FactColumns:
    def __init__(
        self, rules: RuleSet, types: Types, editions: Editions = NOTHING_ERASED, doubts: Doubts | None = None
    ) -> None:
        self._rules, self._types, self._editions, self._doubts = rules, types, editions, doubts

    def select(self, turns: str) -> str:
        """The turns must have `seq`, `edition` and the `FACT_INPUTS`."""
        return self.facts(
            self._rules.early, f"""select *, id_to_hide("#user", route, events) as "#hidden" from ({turns})"""
        )

    def facts(self, rules: list[Rule], turns: str) -> str:
        """For turns that have the columns of all the other rules already."""
        columns = [
            f"{self._doubts.left_out if self._doubts else 'null::varchar[]'} as {LEFT_OUT}",
            *(f"masked_text({field}) as {field}" if field in LABELS else field for field in NARROW_FIELDS),
            *(f"{self._masked(column)} as {identifier(column)}" for column in self.stored),
        ]
        return query("facts/fill_facts", buckets=BUCKETS, columns=", ".join(columns), turns=self.layered(rules, turns))

    def layered(self, rules: Iterable[Rule], source: str) -> str:
        """A select for each depth, so that a rule is worked out once however many others use it."""
        for _, layer in groupby(sorted(rules, key=lambda rule: rule.depth), key=lambda rule: rule.depth):
            source = f"select *, {', '.join(map(self._column, layer))} from ({source})"
        return source

    def value(self, rule: Rule) -> str:
        sql = enclosed(rule.sql)
        if rule.null_is_false and self._types.get(rule.column) == "BOOLEAN":
            sql = f"coalesce({sql}, false)"
        return self._editions.column_sql(rule, self._doubts.column_sql(rule, sql) if self._doubts else sql)

    def _column(self, rule: Rule) -> str:
        flags = self._doubts.flags(rule) if self._doubts else []
        return ", ".join([f"{self.value(rule)} as {identifier(rule.column)}", *flags])

    @property
    def stored(self) -> list[str]:
        """The parts of a metric are kept only if a late rule needs them, or if they read what may be masked."""
        needed_late = {name for rule in self._rules.rules.values() if rule.is_late for name in rule.names}
        texts = text_valued(self._types)
        return [
            column
            for column, rule in self._rules.rules.items()
            if not rule.is_late
            and (
                column in needed_late
                or not column.startswith(("value.", "of.", "repeats.", "applies.", "_"))
                or (maskable_fields(rule) and column not in texts)
            )
        ]

    def _masked(self, column: str) -> str:
        name, kind = identifier(column), self._types[column]
        if not _holds_text(kind):
            return name
        fields = self._rules.fields_behind(column)
        if not fields.intersection((*WIDE_FIELDS, *LABELS)):
            return name
        may_name_user = fields.intersection(WIDE_FIELDS) and any(rule.is_users for rule in self._rules.used_by(column))
        user = '"#hidden"' if may_name_user else "null::varchar"
        if kind != "VARCHAR":
            return f"try_cast(anonymous_json(to_json({name}), {user}) as {kind})"
        masked = f"anonymous_text({name}, {user})" if may_name_user else f"masked_text({name})"
        is_user = f"""lower({name}) in (lower("#user"), lower(split_part("#user", '@', 1)))"""
        return f"if({is_user}, keyed_hash({name}), {masked})" if "user_id" in fields else masked


def text_valued(types: Types) -> set[str]:
    return {column for column, kind in types.items() if _holds_text(kind)}


def checked_types(store: Store, rules: RuleSet) -> Types:
    """Bind every rule."""
    layered = FactColumns(rules, {}).layered(rules.rules.values(), _in_any_context("from turns"))
    with as_rule_failure():
        types = {column: kind for column, kind, *_ in store.rows(f"describe {layered}")}
    for column, rule in rules.rules.items():
        _check_type(rule, types[column])
    return types


def try_each(store: Store, rules: RuleSet, turns: str) -> None:
    """Raise the failure of the first rule that fails on these turns."""
    tried: list[Rule] = []
    types: Types = {}
    for rule in rules.rules.values():
        tried.append(rule)
        column, layered = identifier(rule.column), FactColumns(rules, types).layered(tried, _in_any_context(turns))
        with as_rule_failure(rule.place):
            types[rule.column] = store.value(f"select typeof(max({column})), max({column}) from ({layered})")
        _check_type(rule, types[rule.column])


@contextmanager
def as_rule_failure(place: str = "a rule") -> Iterator[None]:
    try:
        yield
    except RULE_ERRORS as error:
        raise RuleFailure(f"{place}: {QUOTED_INPUT.sub('…', first_line(error))}") from None


def _in_any_context(turns: str) -> str:
    return f"select {FIELDS}, true as settled, true as resumed_next from ({turns})"


def _holds_text(kind: str) -> bool:
    return "VARCHAR" in kind or "JSON" in kind


def _check_type(rule: Rule, kind: str) -> None:
    if rule.expects == "condition" and kind != "BOOLEAN":
        raise ConfigError(f"{rule.place}: must be true or false, but is {kind}")
    if rule.expects == "number" and not NUMBER.fullmatch(kind):
        raise ConfigError(f"{rule.place}: must be a number, but is {kind}")
