"""A simulated project in the current folder, with three prompt changes."""

import json
import shutil
from pathlib import Path

import duckdb

from benchmarks.timing import timed
from rag_quality.simulator.prompt_history import write_prompt_history
from rag_quality.simulator.traces import write_traces
from tests.rows import COMMAND, assert_matches_key, configure

PROMPTS = "".join(
    f'[prompts.{route}]\nfile = "src/prompts.ts"\nconstant = "{route}_SYSTEM_PROMPT"\nroute = "{route}"\n'
    'must_contain = " "\n'
    for route in ("SEARCH", "ELIGIBILITY")
)
SETTINGS = f'patterns.model = "none"\ngate.max_age = "5000w"\n{PROMPTS}'


def forget():
    shutil.rmtree(".rag-quality", ignore_errors=True)
    Path("loaded.duckdb").unlink(missing_ok=True)


def make_project(plan, lean=False):
    """Returns the answer key of traces.jsonl."""
    forget()
    if not Path("src").exists():
        write_prompt_history(Path(), plan)
    configure(SETTINGS)
    return write_traces(Path("traces.jsonl"), plan, lean=lean)


def stored_metrics():
    return json.loads(timed(COMMAND, "report", "--no-sync", "--format", "json", runs=1).output)["metrics"]


def check_counts(key, copies=1):
    assert_matches_key(stored_metrics(), key, copies=copies)


COLUMNS = "id session_id user_id question answer status route_type events started_at duration_ms updated_at"


def export(name, copies=1):
    """traces.jsonl in the format of that name. Each further copy is other conversations on the same days."""
    if name.endswith("jsonl"):
        for copy in range(copies):
            with Path("traces.jsonl").open("rb") as lines, Path(name.replace("*", str(copy))).open("wb") as file:
                file.writelines(line.replace(b'id":"', b'id":"%d-' % copy, 2) for line in lines)  # id and session_id
        return name
    columns = dict.fromkeys(COLUMNS.split(), "varchar")
    with duckdb.connect(config={"preserve_insertion_order": False}) as database:
        database.execute("set enable_progress_bar = false")
        database.execute(f"create table traces as from read_json('traces.jsonl', columns = {columns})")
        for copy in range(copies):
            renamed = f"select * replace (id || '-{copy}' as id, session_id || '-{copy}' as session_id) from traces"
            options = "(compression zstd, row_group_size 8192)" * name.endswith("parquet")
            database.execute(f"copy ({renamed}) to '{name.replace('*', str(copy))}' {options}")
    return name
