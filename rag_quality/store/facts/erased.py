"""What rules give for turns whose text is erased: the value that they had, a fresh one, or none."""

import json
import re

from msgspec import Struct

from rag_quality.rules.model import Rule, RuleSet
from rag_quality.sqltext import identifier, literals, query
from rag_quality.store.connection import Store

TEXT_FIELDS = {"question", "answer", "attributes"}
# An erased turn still has its events' names and times, which is all that these read.
BY_NAME_ALONE = re.compile(
    r"\bevents\s*\.\s*(has|times|first_position|last_position|names|wait_for)\s*\(|\b(len|names)\s*\(\s*events\s*\)"
)
LONGEST_LABEL = 60  # a longer value is a copy of the text, not a figure


class Editions(Struct, frozen=True):
    """An edition is the set of rules in force when a turn was erased. By column, the editions that have a value
    in the table `kept`, and those for which none can be had."""

    kept: dict[str, list[int]]
    lost: dict[str, set[int]]

    def column_sql(self, rule: Rule, computed: str) -> str:
        cases = [
            f"when edition in ({literals(sorted(editions))}) then {value}"
            for editions, value in (
                (self.kept.get(rule.column), identifier(f"kept.{rule.fingerprint}")),
                (self.lost.get(rule.column), "null"),
            )
            if editions
        ]
        return f"case {' '.join(cases)} else {computed} end" if cases else computed


def editions_of(store: Store, rules: RuleSet) -> Editions:
    known, found = _stored_editions(store), Editions({}, {})
    for rule in sorted(rules.rules.values() if known else (), key=lambda rule: rule.is_late):
        used = rule.rests_on
        lost = set(range(len(known))) if _reads_text(rule) else set()
        found.kept[rule.column] = [edition for edition, prints in enumerate(known) if rule.fingerprint in prints]
        found.lost[rule.column] = lost.union(*(found.lost.get(name, ()) for name in used)) - {*found.kept[rule.column]}
    return found


def keep_values(store: Store, rules: RuleSet, turns: str, personal: str) -> None:
    """Set aside what the rules made of the text of the turns that meet the condition. Call before erasing it.

    Those that also meet `personal` keep no label from a user's rule that only they have.
    """
    types = {column: kind for column, kind, *_ in store.rows("describe facts")}
    from_text: set[str] = set()
    for column, rule in rules.rules.items():
        if _reads_text(rule) or rule.names & from_text:
            from_text.add(column)
    stored = sorted(from_text & types.keys())
    for column in stored:
        if re.search("VARCHAR|JSON", types[column]) and not column.startswith("faults."):
            name = identifier(column)
            store.rows(f"update facts set {name} = null where {turns} and len({name}::varchar) > {LONGEST_LABEL}")
            if any(rule.is_users for rule in rules.used_by(column)):
                label = "'erased'" if types[column] == "VARCHAR" else "null"
                store.rows(query("facts/erase_own_labels", column=name, label=label, turns=turns, personal=personal))
    for column in stored:
        name = identifier(f"kept.{rules.rules[column].fingerprint}")
        store.rows(f"alter table kept add column if not exists {name} {types[column]}")
    for (left_out,) in store.rows(f"select distinct coalesce(left_out, []) from facts where {turns}"):
        known = {rules.rules[column].fingerprint: column for column in stored if column not in left_out}
        _keep(store, known, f"{turns} and coalesce(left_out, []) = [{literals(left_out)}]::varchar[]")


def _keep(store: Store, columns: dict[str, str], turns: str) -> None:
    """`columns` are by their rule's fingerprint."""
    known = _stored_editions(store)
    if (prints := sorted(columns)) not in known:
        known.append(prints)
        store.remember("editions", json.dumps(known))
    names = {column: identifier(f"kept.{fingerprint}") for fingerprint, column in columns.items()}
    values = "".join(f", {identifier(column)} as {name}" for column, name in names.items())
    edition = known.index(prints)
    store.rows(f"insert into kept by name select seq, {edition} as edition{values} from facts where {turns}")
    store.rows(f"update facts set edition = {edition} where {turns}")


def _stored_editions(store: Store) -> list[list[str]]:
    return list(json.loads(store.setting("editions") or "[]"))


def _reads_text(rule: Rule) -> bool:
    return bool(rule.names & TEXT_FIELDS) or reads_event_text(rule)


def reads_event_text(rule: Rule) -> bool:
    return "events" in rule.names and bool(re.search(r"(?i)\bevents\b", BY_NAME_ALONE.sub("", rule.sql)))
