"""Writes a one-off's rows as they were logged, to be masked only if they are shown.

From a long source, the rules read the text as the rows go by, and what the command does not need is never written.
That shortcut takes a guess at the pack, from the first rows. If the rest show it wrong, the source is read again.
"""

from typing import TYPE_CHECKING

from rag_quality.config.model import Settings
from rag_quality.ingest.writers.base import NeededText
from rag_quality.rules.model import NARROW_FIELDS, RuleSet
from rag_quality.rules.scores import SCORE_EVENTS
from rag_quality.sources.base import ReadAgain
from rag_quality.sqltext import identifier, literals, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.columns import FIELDS, as_rule_failure
from rag_quality.store.facts.contents import found_contents, known_events, note_contents
from rag_quality.store.facts.readings import Readings
from rag_quality.store.facts.refresh import LoggedTurns, adopt_rules, link_facts, load_rules, refresh_facts

if TYPE_CHECKING:
    from rag_quality.ingest.streaming import Start


class ScratchWriter:
    def __init__(self, store: Store, settings: Settings, needed: NeededText) -> None:
        self._store, self._settings, self._needed = store, settings, needed
        self._may_take_shortcut, self._has_tried_shortcut = needed != "all", False
        self._right_rules: RuleSet | None = None  # as an earlier attempt found them

    def begin(self, first_seq: int) -> None:
        self._first_seq, self._has_turns, self._has_tried_shortcut = first_seq, False, False
        self._readings: Readings | None = None  # set if the shortcut is taken

    def expect_spans(self) -> None:
        self._may_take_shortcut = False  # a turn may gain events from them, and its rules then need its text

    def turns_sql(self, logged: str, start: "Start") -> str:
        if self._may_take_shortcut and start.has_more and not self._has_turns:
            self._has_tried_shortcut = True
            self._readings = self._guessed_readings(logged, start)
        self._has_turns = True
        if not self._readings:
            return f"insert into turns by name {logged}"
        turns = (
            f"""select struct_pack(seq, part, line, problem, unknown) as "#row", {FIELDS} from ({_unmasked(logged)})"""
        )
        return query(
            "ingest/insert_read_turns",
            turns=self._readings.added_to(turns),
            narrow_fields=", ".join(NARROW_FIELDS),
            keeps_words=self._needed == "words",
            known_events=literals(known_events()),
            score_events=literals(SCORE_EVENTS),
            readings=", ".join(map(identifier, self._readings.kept)),
        )

    def spans_sql(self, logged: str) -> str:
        return f"insert into spans by name {logged}"

    def finish_loading(self) -> None:
        pass

    def fold(self) -> tuple[int, int, int]:
        from rag_quality.ingest.spans.folding import Folding

        folding = Folding(self._store, self._first_seq, self._settings.config.source)
        for batch in folding.batches():
            folding.fold(batch)
        return folding.finish()

    def work_out_facts(self, *, one_by_one: bool) -> RuleSet:
        store, settings = self._store, self._settings
        note_contents(store, self._first_seq)
        rules = load_rules(store, settings)
        if not self._readings:
            logged = LoggedTurns(lambda wanted: _unmasked(f"from turns where {wanted}"), self._first_seq)
            refresh_facts(store, rules, settings, logged, one_by_one=one_by_one)
            return rules
        needed = Readings(rules, adopt_rules(store, rules, settings))
        if not self._readings.serve(needed):
            self._may_take_shortcut, self._right_rules = self._right_rules is None, rules
            raise ReadAgain
        with as_rule_failure():
            store.rows(f"create table facts as {needed.facts(_unmasked('from turns'))}")
        link_facts(store, self._first_seq)
        return rules

    def gives_up_shortcut(self) -> bool:
        was_tried, self._has_tried_shortcut, self._may_take_shortcut = self._has_tried_shortcut, False, False
        return was_tried

    def mask_on_reading(self) -> None:
        """Call once the ingest is done."""
        columns = [name for name, *_ in self._store.rows("describe turns") if name != "readings"]
        if self._readings and self._needed == "none":
            columns[columns.index("question")] = "null::varchar as question"
        turns = query("privacy/masked_turns", turns=f"select {', '.join(columns)} from logged_turns")
        self._store.rows(query("privacy/mask_on_reading", turns=turns))
        if self._needed == "all":
            spans = query(
                "privacy/masked_spans",
                spans="logged_spans",
                users=f"({query('privacy/trace_users', turn_users='logged_turns')})",
            )
            self._store.rows(f"create view spans as {spans}")

    def _guessed_readings(self, logged: str, start: "Start") -> Readings:
        store, settings = self._store, self._settings
        if not (rules := self._right_rules):
            start.run(f"create or replace temp table first_turns as {logged}")
            rules = load_rules(store, settings, found_contents(store, "first_turns"))
            store.rows("drop table first_turns")
        readings = Readings(rules, adopt_rules(store, rules, settings))
        store.rows(f"alter table turns add column readings {readings.struct_type}")
        return readings


def _unmasked(turns: str) -> str:
    return query("privacy/unmasked_turns", turns=turns)
