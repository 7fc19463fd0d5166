"""Writes a one-off's rows as they were logged, to be masked only if they are shown.

From a long source, the facts are worked out as the rows go by, and the text that the command does not need is never
written. That takes a guess at the rules, from the first rows. If the rest show it wrong, the source is read again.
"""

from typing import TYPE_CHECKING

from rag_quality.config.model import Settings
from rag_quality.ingest.writers.base import NeededText
from rag_quality.rules.columns import FIELDS, FactColumns
from rag_quality.rules.contents import found_contents, known_events, note_contents
from rag_quality.rules.facts import LoggedTurns, adopt_rules, facts_are_current, link_facts, load_rules, refresh_facts
from rag_quality.rules.model import RuleSet
from rag_quality.rules.scores import SCORE_EVENTS
from rag_quality.sources.base import ReadAgain
from rag_quality.sqltext import literals, query
from rag_quality.store.connection import Store

if TYPE_CHECKING:
    from rag_quality.ingest.streaming import Start


class ScratchWriter:
    def __init__(self, store: Store, settings: Settings, needed: NeededText) -> None:
        self._store, self._settings, self._needed = store, settings, needed
        self._may_take_shortcut = needed != "all"
        self._has_tried_shortcut = False
        self._right_rules: RuleSet | None = None  # as an earlier attempt found them

    def begin(self, first_seq: int) -> None:
        self._first_seq, self._has_rows, self._has_tried_shortcut = first_seq, False, False
        self._columns: FactColumns | None = None  # set if the facts come with the rows

    def turns_sql(self, logged: str, start: "Start") -> str:
        if self._may_take_shortcut and start.has_more and not self._has_rows:
            self._has_tried_shortcut = True
            self._columns = self._guessed_columns(logged, start)
        self._has_rows = True
        if not self._columns:
            return f"insert into turns by name {logged}"
        slots = {"known_events": literals(known_events()), "score_events": literals(SCORE_EVENTS)}
        turns = query(
            "ingest/turns_without_text", turns=logged, fields=FIELDS, keeps_words=self._needed == "words", **slots
        )
        return query("ingest/insert_with_facts", facts=self._columns.select(_unmasked(turns), '"#row"'))

    def spans_sql(self, logged: str) -> str:
        self._has_rows = True
        if (
            self._columns and self.gives_up_shortcut()
        ):  # a turn may gain events or scores from these, and its facts then need its text
            raise ReadAgain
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
        if not self._columns:
            logged = LoggedTurns(lambda wanted: _unmasked(f"from turns where {wanted}"), self._first_seq)
            refresh_facts(store, rules, settings, logged, one_by_one=one_by_one)
        elif facts_are_current(store, rules, settings):
            store.rows("create table facts as select facts.* from turns")
            link_facts(store, self._first_seq)
        else:
            self._may_take_shortcut, self._right_rules = self._right_rules is None, rules
            raise ReadAgain
        return rules

    def gives_up_shortcut(self) -> bool:
        was_tried, self._has_tried_shortcut, self._may_take_shortcut = self._has_tried_shortcut, False, False
        return was_tried

    def mask_on_reading(self) -> None:
        """Call once the ingest is done."""
        columns = [name for name, *_ in self._store.rows("describe turns") if name != "facts"]
        if self._columns and self._needed == "none":
            columns[columns.index("question")] = "null::varchar as question"
        turns = query("privacy/masked_turns", turns=f"select {', '.join(columns)} from logged_turns")
        self._store.rows(query("privacy/mask_on_reading", turns=turns))
        if self._needed == "all":
            spans = query("privacy/masked_spans", spans="logged_spans", users=f"({query('privacy/trace_users')})")
            self._store.rows(f"create view spans as {spans}")

    def _guessed_columns(self, logged: str, start: "Start") -> FactColumns:
        store, settings = self._store, self._settings
        if not (rules := self._right_rules):
            start.run(f"create or replace temp table first_turns as {logged}")
            rules = load_rules(store, settings, found_contents(store, "first_turns"))
        columns = FactColumns(rules, adopt_rules(store, rules, settings))
        store.rows(f"alter table turns add column facts {columns.row_type}")
        return columns


def _unmasked(turns: str) -> str:
    return query("privacy/unmasked_turns", turns=turns)
