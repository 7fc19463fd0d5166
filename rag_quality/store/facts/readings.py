"""The part of the rules that needs a turn's text. A one-off works it out as the rows go by, and the rest later."""

from rag_quality.rules.model import WIDE_FIELDS, Rule, RuleSet
from rag_quality.rules.scores import SCORES_SIGNAL
from rag_quality.sqltext import identifier
from rag_quality.store.facts.columns import FACT_INPUTS, FactColumns, Types, text_valued


class Readings:
    def __init__(self, rules: RuleSet, types: Types) -> None:
        self._rules, self._types, self._columns = rules, types, FactColumns(rules, types)
        texts, self._needing_text = text_valued(types), set[str]()
        for column, rule in rules.rules.items():
            # A turn's scores are kept, as their names are known only once all the rows are read.
            reads_text = rule.names.intersection(WIDE_FIELDS) or rule.names & self._needing_text & texts
            if reads_text and column != SCORES_SIGNAL and not rule.is_late:
                self._needing_text.add(column)
        wanted = {*self._columns.stored, *(name for rule in self.the_rest for name in rule.names)}
        self.kept = {column: rule for column, rule in rules.rules.items() if column in self._needing_text & wanted}

    @property
    def the_rest(self) -> list[Rule]:
        return [rule for rule in self._rules.early if rule.column not in self._needing_text]

    @property
    def struct_type(self) -> str:
        fields = (f"{identifier(column)} {self._types[column]}" for column in self.kept)
        return f"""struct("#hidden" varchar, {", ".join(fields)})"""

    def added_to(self, turns: str) -> str:
        needed = {rule.column: rule for column in self.kept for rule in self._rules.used_by(column)}
        return self._columns.layered(needed.values(), turns)

    def serve(self, other: "Readings") -> bool:
        """Whether they hold all that those do."""
        return all(
            column in self.kept
            and (self.kept[column].fingerprint, self.kept[column].sql) == (rule.fingerprint, rule.sql)
            for column, rule in other.kept.items()
        )

    def facts(self, turns: str) -> str:
        """SQL for the facts of turns that have the column `readings`."""
        unpacked = ", ".join(f"readings.{identifier(column)}" for column in ("#hidden", *self.kept))
        source = f"select seq, null::integer as edition, {FACT_INPUTS}, {unpacked} from ({turns})"
        return self._columns.facts(self.the_rest, source)
