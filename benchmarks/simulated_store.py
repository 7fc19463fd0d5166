"""A store in memory, filled straight from the simulator, for experiments that need thousands of them."""

import json
from pathlib import Path

import duckdb
import pyarrow

from rag_quality.config.loading import parse_toml
from rag_quality.config.model import Config, Settings
from rag_quality.config.selection import select
from rag_quality.ingest.privacy.macros import define_masking
from rag_quality.ingest.writers.scratch import ScratchWriter
from rag_quality.measure.history import History
from rag_quality.simulator.agent import play
from rag_quality.simulator.logbooks import WelfareLogbook
from rag_quality.sqltext import literal
from rag_quality.store.connection import Store, schema
from rag_quality.store.facts.refresh import define_macros
from rag_quality.store.keys import Keys

FILL = """
insert into turns by name
select
    seq, seq::varchar as id, conversation::varchar as session_id, {start} + to_milliseconds(started) as started_at,
    duration as duration_ms, row.status, row.route, row.answer, row.events
from played
join (
    select unnest(rows) as row, generate_subscripts(rows, 1) as shape
    from (select from_json({shapes}, '[{{"status": "varchar", "route": "varchar", "answer": "varchar", "events":
        [{{"name": "varchar", "kind": "varchar", "detail": "varchar", "at": "timestamptz", "attributes": "json"}}]
    }}]') as rows)
) using (shape)
"""


def empty_store():
    connection = duckdb.connect(config={"threads": 1}).execute("attach ':memory:' as store; use store")
    store = Store(connection, Path("memory"), Keys("", ""))
    store.rows(schema())
    define_macros(store)
    define_masking(store)
    return store


def worked_out(store, settings):
    """Fills in the facts, and returns the rules."""
    store.use_zone(settings.config.timezone)
    writer = ScratchWriter(store, settings, "all")
    writer.begin(0)
    rules = writer.work_out_facts(one_by_one=False)
    store.rows("create view logged_turns as from turns")
    return rules


class SimulatedStore:
    """Turns that took the same steps are worded once. The rules, and all that follows them, are the product's own."""

    def __init__(self, plan):
        marks = (
            f'[[changes]]\nat = {plan.start_of(release).isoformat()}\nlabel = "{release.name}"\n'
            for release in plan.releases[1:]
        )
        self.settings = Settings(parse_toml("".join(marks), Config), Path("rag-quality.toml"))
        logbook, shapes, rows, played = WelfareLogbook(plan, lean=True), {}, [], []
        for seq, turn in enumerate(play(plan)):
            shape = (
                turn.route,
                turn.status,
                turn.tier,
                turn.reply,
                *(step[1:] for step in turn.steps if step[1] != "tool_call"),
            )
            if shape not in shapes:
                rows.append(_stored_form(logbook.row(turn)))
                shapes[shape] = len(rows)
            played.append((seq, shapes[shape], turn.conversation, turn.started, turn.clock - turn.started))
        self.store = empty_store()
        names = ["seq", "shape", "conversation", "started", "duration"]
        self.store.connection.register("played", pyarrow.table(list(zip(*played, strict=True)), names=names))
        self.store.rows(FILL.format(start=literal(plan.start), shapes=literal(json.dumps(rows))))
        self.rules = worked_out(self.store, self.settings)

    def history(self, as_of):
        return History(self.store, self.rules, self.settings, select({"as_of": as_of}, self.settings.config.timezone))


def _stored_form(row):
    events = [
        {"name": event["title"], "kind": event["type"], "detail": event["detail"], "attributes": event["payload"]}
        for event in row["events"]
    ]
    return {"status": row["status"].lower(), "route": row["route_type"], "answer": row["answer"], "events": events}
