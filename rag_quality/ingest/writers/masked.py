"""Writes to the store. Text is masked on its way in, and what that changes is set aside for the rules to read."""

from functools import cached_property
from typing import TYPE_CHECKING

from rag_quality.config.model import Settings
from rag_quality.rules.assembly import names_read_by_user
from rag_quality.rules.model import NARROW_FIELDS, WIDE_FIELDS, RuleSet
from rag_quality.rules.scores import SCORE_EVENTS
from rag_quality.sqltext import literals, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.contents import note_contents
from rag_quality.store.facts.masked import ID_FIELDS, STEPS
from rag_quality.store.facts.refresh import LoggedTurns, load_rules, refresh_facts

if TYPE_CHECKING:
    from rag_quality.ingest.privacy.set_aside import SetAside
    from rag_quality.ingest.spans.folding import Batch, Folding
    from rag_quality.ingest.streaming import Start

MASK_BYTES = 32 * 2**20
RESTORED_IN_SPANS = (
    *("name", "kind", "detail", "input", "output", "attributes", "marks", "case_id", "session_id", "user_id"),
    *("route", "model", "prompt_name", "prompt_version", "version"),
)


class MaskedWriter:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._set_asides: list[SetAside] = []

    def begin(self, first_seq: int) -> None:
        self._first_seq, self._has_spans, self._has_refolded = first_seq, False, False
        self._store.rows(query("privacy/originals"))
        for set_aside in self._set_asides:
            set_aside.clear()

    def expect_spans(self) -> None:
        self._has_spans = True

    def turns_sql(self, logged: str, start: "Start") -> str:
        from rag_quality.ingest.privacy.set_aside import SetAside

        self._set_asides = self._set_asides or [SetAside(self._store, table) for table in ("originals", "turn_users")]
        return query(
            "privacy/insert_masked_turns",
            masked=query("privacy/masked_turns", turns=logged),
            always=self._rules_read_ids,
            has_spans=self._has_spans or bool(self._store.value("select count(*) from spans")),
        )

    def spans_sql(self, logged: str) -> str:
        return f"insert into logged_spans by name {logged}"

    def finish_loading(self) -> None:
        store = self._store
        for set_aside in self._set_asides:
            set_aside.fill_table()
        store.rows(
            f"create or replace temp table trace_users as {query('privacy/trace_users', turn_users='turn_users')}"
        )
        self._hide_users_in_stored_spans()
        if self._has_spans:
            self._mask_spans()
        if self._store.setting("has_md5_ids"):
            self._store.rows(query("privacy/rehash_ids", first_seq=self._first_seq))

    def fold(self) -> tuple[int, int, int]:
        from rag_quality.ingest.spans.folding import Folding

        folding = Folding(self._store, self._first_seq, self._settings.config.source)
        for batch in folding.batches():
            folding.fold(batch)
            self._fold_as_logged(folding, batch)
        if self._first_seq > 1:
            steps = f"[event for event in events if coalesce(event.name not in ({literals(SCORE_EVENTS)}), true)]"
            fields = {**{name: name for name in (*NARROW_FIELDS, *WIDE_FIELDS)}, STEPS: steps}
            slots = {
                "fields": f"[{literals(fields)}]",
                "digests": f"[{', '.join(f'hash({sql})' for sql in fields.values())}]",
            }
            self._store.rows(
                query("spans/refolded", first_seq=self._first_seq, first_folded=folding.first_folded, **slots)
            )
            self._has_refolded = True
        return folding.finish()

    def work_out_facts(self, *, one_by_one: bool) -> RuleSet:
        note_contents(self._store, self._first_seq)
        rules = load_rules(self._store, self._settings)
        logged = LoggedTurns(_restored_turns, self._first_seq, "refolded" if self._has_refolded else None)
        refresh_facts(self._store, rules, self._settings, logged, one_by_one=one_by_one)
        self._store.rows(
            "drop table originals; drop table logged_spans; drop table turn_users; drop table if exists trace_users"
        )
        return rules

    def gives_up_shortcut(self) -> bool:
        return False

    def _hide_users_in_stored_spans(self) -> None:
        traces = "select stored_id(trace_id) from trace_users where trace_user is not null"
        lowest, highest = self._store.rows(
            f"select min(seq), max(seq) from spans where user_id is null and trace_id in ({traces})"
        )[0]
        if lowest and self._store.value(query("privacy/hide_user_in_stored_spans", lowest=lowest, highest=highest)):
            self._store.mark_for_rewrite()

    def _mask_spans(self) -> None:
        """Masking copies its text several times over, so long spans go through it a few at a time."""
        store = self._store
        lots = store.rows(query("privacy/span_lots", lot_bytes=MASK_BYTES))
        masked = query("privacy/masked_spans", spans="lot" if lots[1:] else "logged_spans", users="trace_users")
        for lowest, highest in lots:
            if lots[1:]:
                store.rows(
                    f"create or replace temp table lot as from logged_spans where seq between {lowest} and {highest}"
                )
            store.rows(f"insert into spans by name {masked}")
        store.rows("drop table if exists lot")
        if lots[1:]:
            # DuckDB sizes a commit by its rows, and would copy these few into its log, 2,048 at a time in memory.
            store.rows("set wal_autocheckpoint = '1KB'; set auto_checkpoint_skip_wal_threshold = 0")

    def _fold_as_logged(self, folding: "Folding", batch: "Batch") -> None:
        """The stored turn is made of masked spans. The rules get one that is made in the same way of the originals."""
        slots = {"first_seq": self._first_seq, "lowest": batch.lowest, "highest": batch.highest}
        if self._store.value(query("privacy/masked_traces", always=self._rules_read_ids, **slots)):
            restored = (
                f"if(logged.seq is null, tellings.{name}, logged.{name}) as {name}" for name in RESTORED_IN_SPANS
            )
            self._store.rows(batch.copy_sql("logged_spans", traces="from masked_traces", into="logged_batch"))
            self._store.rows(query("privacy/restored_spans", restored=", ".join(restored)))
            own_turns = _restored_turns("seq in (select own_seq from heads)")
            folding.fold_again(own_turns, traces="masked_traces", into="originals")

    @cached_property
    def _rules_read_ids(self) -> bool:
        """Nearly every turn has an id that is hashed, so that alone is no reason to set it aside."""
        return bool(names_read_by_user(self._store, self._settings.config).intersection(ID_FIELDS))


def _restored_turns(wanted: str) -> str:
    return query("privacy/restored_turns", wanted=wanted)
