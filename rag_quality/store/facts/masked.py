"""What rules give for stored turns with masked parts: the value that they had, or none.

Masking spares all that the built-in rules look for, but for values that they compare with each other. So only those
rules, the user's, and the rules that use either, are in doubt.
"""

from rag_quality.rules.model import Rule, RuleSet
from rag_quality.rules.scores import SCORE_EVENTS
from rag_quality.sqltext import identifier, literal, literals, names_where, query
from rag_quality.stand_ins import ANY_STAND_IN
from rag_quality.store.facts.erased import reads_event_text

ID_FIELDS = ("id", "case_id", "session_id", "user_id")
# For each field that masking may change, its text.
TEXTS = {
    **{field: field for field in ("question", "answer", "route", "model", "prompt_version")},
    "attributes": "attributes::varchar",
    "events": "to_json(events)::varchar",
    "event names": "names(events)::varchar",
}
EMPTIED_USER_KEY = r'[uU]ser[._]?[iI]d\\*": ?\\*"\\*"'
LEFT_OUT = "left_out"  # the column of the facts that lists the columns for which a turn has no value
# In that list: format 1 gave the turn its values, from text that was masked already.
MASKED_FIRST = "#masked first"
STEPS = "events but scores"  # as a field that may have changed


def maskable_fields(rule: Rule) -> set[str]:
    """Those that the rule itself reads, if it is the user's."""
    fields = set(rule.names.intersection((*TEXTS, *ID_FIELDS))) if rule.is_users and not rule.is_from_pack else set()
    if "events" in fields and not reads_event_text(rule):
        return fields - {"events"} | {"event names"}
    return fields


def doubtful_columns(rules: RuleSet) -> list[str]:
    """Each after those that it uses."""
    found: list[str] = []
    for rule in sorted(rules.rules.values(), key=lambda rule: rule.is_late):
        if maskable_fields(rule) or rule.is_compared or rule.rests_on.intersection(found):
            found.append(rule.column)
    return found


class Doubts:
    """`earlier` are the columns of the present facts whose rule is unchanged."""

    def __init__(self, rules: RuleSet, earlier: set[str], text_valued: set[str], *, were_masked_first: bool) -> None:
        self._rules, self._text_valued, self._were_masked_first = rules, text_valued, were_masked_first
        self._columns = doubtful_columns(rules)
        self._earlier = earlier.intersection(self._columns)

    def __bool__(self) -> bool:
        return bool(self._columns)

    def source(self, turns: str, first_seq: int, refolded: str) -> str:
        """The turns, with the columns that the other methods' SQL needs."""
        fields = {field for rule in self._rules.rules.values() for field in maskable_fields(rule)}
        earlier = [f"{identifier(column)} as {identifier(f'earlier.{column}')}" for column in sorted(self._earlier)]
        return query(
            "facts/with_earlier_facts",
            turns=turns,
            first_seq=first_seq,
            refolded=refolded,
            masked_fields=names_where({field: _is_masked(field) for field in sorted(fields)}),
            earlier=f"""select seq, coalesce({LEFT_OUT}, []) as "#was_left_out", {", ".join(earlier)} from facts""",
        )

    def flags(self, rule: Rule) -> list[str]:
        """Columns to select beside the rule's own, for the rules that use it."""
        if rule.column not in self._columns:
            return []
        doubt = self._doubt(rule)
        return [
            f"{doubt} as {identifier(f'doubt.{rule.column}')}",
            f"{doubt} and not {self._has_earlier(rule)} as {identifier(f'lost.{rule.column}')}",
        ]

    def column_sql(self, rule: Rule, computed: str) -> str:
        if rule.column not in self._columns or rule.is_compared:
            return computed
        earlier = identifier(f"earlier.{rule.column}") if rule.column in self._earlier else "null"
        return f"case when not {self._doubt(rule)} then {computed} when {self._has_earlier(rule)} then {earlier} end"

    @property
    def left_out(self) -> str:
        """SQL for the column of that name."""
        lost: dict[str, str] = {}
        for rule in (self._rules.rules[column] for column in self._columns):
            behind = " or ".join(lost[name] for name in sorted(rule.rests_on) if name in lost) or "false"
            lost[rule.column] = f"({behind})" if rule.is_late else identifier(f"lost.{rule.column}")
        lost[MASKED_FIRST] = f"""list_contains("#was_left_out", {literal(MASKED_FIRST)})"""
        if self._were_masked_first:
            kept = (identifier(f"doubt.{column}") for column in sorted(self._earlier))
            lost[MASKED_FIRST] = " or ".join(kept) or "false"
        return f"nullif({names_where(lost)}, [])"

    def _doubt(self, rule: Rule) -> str:
        reasons = [f"""list_contains("#masked", {literal(field)})""" for field in sorted(maskable_fields(rule))]
        if rule.is_compared:
            values = identifier(rule.column)
            is_masked = _has_stand_in(f"to_json({values})::varchar")
            reasons.append(f"""coalesce("#is_stored" and len({values}) > 1 and ({is_masked}), false)""")
        for name in sorted(rule.names.intersection(self._columns)):
            # The earlier value of a text was masked, so it serves for that column but not for those that use it.
            reasons.append(identifier(f"{'doubt' if name in self._text_valued else 'lost'}.{name}"))
        return f"({' or '.join(reasons)})"

    def _has_earlier(self, rule: Rule) -> str:
        if rule.column not in self._earlier:
            return "false"
        fields = self._rules.fields_behind(rule.column)
        is_built_in = not any(own.is_users for own in self._rules.used_by(rule.column))
        if "events" in fields and is_built_in and not rule.events.intersection(SCORE_EVENTS):
            fields = fields - {"events"} | {STEPS}
        was_known = f"""not list_contains("#was_left_out", {literal(rule.column)})"""
        return f"""coalesce({was_known} and not list_has_any("#changed", [{literals(sorted(fields))}]), false)"""


def _is_masked(field: str) -> str:
    if field in ID_FIELDS:
        return f"regexp_full_match({field}, '[0-9a-f]{{24}}')"
    return _has_stand_in(TEXTS[field])


def _has_stand_in(text: str) -> str:
    return f"regexp_matches({text}, {literal(f'{ANY_STAND_IN}|{EMPTIED_USER_KEY}')}) or contains({text}, user_id)"
