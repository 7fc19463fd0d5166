"""Settles which columns give each field of a turn."""

import re
from pathlib import PurePath
from statistics import median
from typing import Literal

from rag_quality.config.model import Config
from rag_quality.errors import MappingError
from rag_quality.ingest.mapping import LAST_ANSWERED, LAST_ASKED, Column, Doubt, Mapping, Purpose, say_which
from rag_quality.ingest.shapes import DEEPEST, Shapes
from rag_quality.rules.model import NARROW_FIELDS
from rag_quality.rules.packs import PROMPT_LOG
from rag_quality.sources.base import Rows
from rag_quality.sources.fields import FIELD_NAMES, NUMBER_FIELDS, SIMILAR, TIME_FIELDS, among, plain_name

# Objects whose keys speak of the whole turn. Those of `retrieval` or `judge`, say, speak of one step.
CONTAINERS = {
    *("metadata", "meta", "extra", "context", "attributes", "labels", "tags", "properties", "info", "fields", "vars"),
    *(
        "data",
        "payload",
        "jsonpayload",
        "record",
        "body",
        "request",
        "response",
        "input",
        "inputs",
        "output",
        "outputs",
    ),
    *("result", "usage", "tokenusage", "tokens", "usagemetadata", "responsemetadata", "llmoutput", "llm", "generation"),
    *("metrics", "stats", "timing", "timings", "latency", "performance", "cost", "config", "params"),
}
# Inside an object, these names could be anything's.
ONLY_AT_TOP = {
    "id",
    "uuid",
    "status",
    "success",
    "ok",
    "succeeded",
    "mode",
    "strategy",
    "steps",
    "date",
    "case",
    "time",
}
CHAT_ENDINGS: dict[str, list[tuple[str, ...]]] = {
    "question": [(LAST_ASKED,)],
    "answer": [("choices", "[0]", "message", "content"), ("choices", "[0]", "text"), (LAST_ANSWERED,)],
}
# The other fields' columns stay among the attributes too, as a name such as `intent` may mean more to a rule.
MOVED_FIELDS = ("id", "session_id", "user_id", "started_at", "updated_at", "question", "answer", "events")
NAME_RANKS = {
    field: {plain_name(name): place for place, group in enumerate(groups) for name in group}
    for field, groups in FIELD_NAMES.items()
}
TYPED_NAMES, PROMPT_LOG_FIELDS = ("prompt", "display", "text"), {"id", "session_id", "started_at", "question"}
PROMPT_LOG_FILES = ("prompts.jsonl", "history.jsonl", "user_prompt_submit.json")
PROMPT_LOG_KEYS = ("hook_event_name", "transcript_path", "pastedContents", "cwd")  # any one of them tells
PROMPT_LOG_SHAPES = (  # and so does having just these
    {"sessionid", "ts", "text"},
    {"conversationid", "ts", "text"},
    {"sessionid", "timestamp", "prompt", "uuid", "kind"},
)
TIME_VALUE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T]+\d\d?:\d\d.{0,20})?|1[5-9]\d{8}(\d{3})*(\.\d+)?")
MOST_SECONDS, MOST_SUGGESTED = 100, 4


class Recogniser:
    """`expressions` has the columns of each field that the user computes."""

    def __init__(self, rows: Rows, shapes: Shapes, config: Config, expressions: dict[str, list[str]]) -> None:
        self._rows, self._shapes, self._config, self._expressions = rows, shapes, config, expressions
        self._doubts: list[Doubt] = []

    def mapping(self, purpose: Purpose) -> Mapping:
        configured = {field: self._configured(field, name) for field, name in self._config.source.columns.items()}
        found = {field: self._recognised(field) for field in FIELD_NAMES if field not in configured}
        if "input_tokens" in configured and "total_tokens" in found:  # the user has said what to count
            found |= {"total_tokens": [], "cache_read_tokens": [], "cache_write_tokens": []}
        fields = {field: columns for field, columns in (found | configured).items() if columns}
        fields |= {field: [] for field, names in self._expressions.items() if not names}  # a constant
        prompt_log = self._prompt_log(fields, configured)
        is_undated = (
            "started_at" not in fields and "started_at" not in configured and self._is_test_run(fields, purpose)
        )
        self._doubts += self._similar(fields, {*configured, "started_at"} if is_undated else {*configured})
        naming_user = among(NAME_RANKS["user_id"], (column.name for column in self._shapes.columns if not column.path))
        telling = {column for column in self._shapes.columns if any(_rank(field, column) for field in FIELD_NAMES)}
        mapping = Mapping(
            fields=fields,
            configured=list(configured),
            others=[name for name in self._others(fields) if name not in naming_user],
            dropped=naming_user,
            doubts=[] if prompt_log else self._doubts,
            prompt_log=prompt_log,
            is_undated=is_undated,
            shapes=sorted({row & telling for row in self._shapes.rows}, key=sorted),
        )
        if "started_at" not in {*fields, *configured} and not is_undated and not self._rows.is_json:
            raise lacks_time(self._rows, mapping)
        return mapping

    def _configured(self, field: str, setting: str) -> list[Column]:
        """A JSON key may first come in any row, so it is looked for even if no row so far has had it."""
        names = self._expressions.get(field, [setting.strip('"')])
        columns = []
        for name in names:
            first, *path = [name] if field in self._expressions or setting[0] == '"' else name.split(".")
            known = [column for column in self._shapes.columns if plain_name(str(column)) == plain_name(name)]
            outer = among([first], self._rows.columns) or ([first] if self._rows.is_json else [])
            if known or outer:
                columns.append(known[0] if known else Column(outer[0], tuple(path)))
        return columns if len(columns) == len(names) else []

    def _recognised(self, field: str) -> list[Column]:
        shapes = self._shapes
        ranks = {column: rank for column in shapes.columns if (rank := _rank(field, column))}
        ranked = sorted((column for column in ranks if self._can_hold(field, column, ranks)), key=ranks.__getitem__)
        chosen: list[Column] = []
        for column in ranked:
            beside = [other for other in chosen if shapes.are_together(column, other)]
            if not beside:
                chosen.append(column)
            elif ranks[beside[0]] == ranks[column] and plain_name(str(column)) != plain_name(str(beside[0])):
                rivals = [other for other in ranked if ranks[other] == ranks[column]]
                if field in ("id", "started_at"):
                    names = " or ".join(map(str, rivals))
                    raise MappingError(
                        f"{self._rows.origin}: {field} could be {names}; say which under [source.columns]"
                    )
                if field not in ("model", "error") or not column.path:  # a request's and its response's are one
                    self._doubts.append(Doubt(field, rivals, is_ambiguous=True))
                    return []
        return chosen

    def _can_hold(self, field: str, column: Column, candidates: dict[Column, tuple[int, int]]) -> bool:
        """An object is the field only if nothing within it is, or if it is an answer that may be meant to be one."""
        has_schema = any(contract.json_schema is not None for contract in self._config.contracts.values())
        is_kept_whole = field == "answer" and (has_schema or plain_name(column.name) == "answer")
        if is_kept_whole and Column(column.name) in candidates:
            return not column.path
        if column not in self._shapes.structured or field in ("error", "events"):
            return True
        has_inner = any(other.name == column.name and len(other.path) > len(column.path) for other in candidates)
        return field in ("question", "answer", "user_id") and not has_inner

    def _prompt_log(
        self, fields: dict[str, list[Column]], configured: dict[str, list[Column]]
    ) -> Literal["known", "guessed"] | None:
        """Also puts the typed text among the fields."""
        names = [column.name for column in self._shapes.columns if not column.path]
        typed = among(TYPED_NAMES, [column.name for column in fields.get("question", ())] or names)
        is_typed = bool(typed and ("question" in fields or "session_id" in fields))  # `text` alone could be anything
        is_set = self._config.pack == PROMPT_LOG
        if not is_set and (not is_typed or "question" in configured or not fields.keys() <= PROMPT_LOG_FIELDS):
            return None
        if typed and "question" not in configured:
            fields["question"] = [Column(typed[0])]
        mapped = {column.name for columns in fields.values() for column in columns}
        has_no_more = mapped >= {*names}
        is_named_so = all(PurePath(part).name in PROMPT_LOG_FILES for part in self._rows.parts)
        if is_set or among(PROMPT_LOG_KEYS, names) or {*map(plain_name, names)} in PROMPT_LOG_SHAPES:
            return "known"
        if has_no_more:
            return "known" if is_named_so else "guessed"
        return None

    def _is_test_run(self, fields: dict[str, list[Column]], purpose: Purpose) -> bool:
        """A time under an unusual name must not turn a log into a table of results."""
        if purpose == "store" or not fields.keys() & {"case_id", "question", "answer"}:
            return False
        unmapped = self._shapes.samples.keys() - {column for columns in fields.values() for column in columns}
        return purpose == "test run" or not any(map(self._holds_times, unmapped))

    def _holds_times(self, column: Column) -> bool:
        values = self._shapes.samples.get(column, [])
        return bool(values) and all(TIME_VALUE.fullmatch(str(value)) for value in values)

    def _similar(self, fields: dict[str, list[Column]], settled: set[str]) -> list[Doubt]:
        taken = {column for columns in fields.values() for column in columns}
        settled = settled | fields.keys() | {doubt.field for doubt in self._doubts}
        settled |= {"duration_ms"} if "finished_at" in fields else set()
        settled |= {"input_tokens"} if fields.keys() & {"output_tokens", "total_tokens"} else set()
        free = [column for column in self._shapes.columns if column not in taken | self._shapes.structured]
        doubts = []
        for field, pattern in SIMILAR.items():
            columns = [column for column in free if field not in settled and self._looks_like(field, pattern, column)]
            # A total is likelier than one step's share.
            columns.sort(key=lambda column: (len(column.words), "total" not in str(column).lower()))
            if columns:
                sizes = self._numbers(columns[0])
                is_small = field == "duration_ms" and sizes and median(sizes) < MOST_SECONDS
                is_in_seconds = bool(is_small) and not plain_name(str(columns[0])).endswith("ms")
                doubts.append(Doubt(field, columns[:MOST_SUGGESTED], is_in_seconds=is_in_seconds))
        return doubts

    def _looks_like(self, field: str, pattern: re.Pattern[str], column: Column) -> bool:
        values = self._shapes.samples.get(column, [])
        if field == "started_at":
            return self._holds_times(column) or (not values and bool(pattern.fullmatch(plain_name(column.words[-1]))))
        is_number = len(self._numbers(column)) * 2 > len(values)
        fits = not values or is_number == (field in NUMBER_FIELDS) or field in ("session_id", "prompt_version")
        name = "".join(column.words[-2:]) if field == "duration_ms" else column.words[-1]
        is_named_so = pattern.fullmatch(plain_name(name)) or pattern.fullmatch(plain_name(column.words[-1]))
        return fits and bool(is_named_so)

    def _numbers(self, column: Column) -> list[float]:
        texts = (str(value).replace(",", ".") for value in self._shapes.samples.get(column, ()))
        return [float(text) for text in texts if re.fullmatch(r"\d+(\.\d+)?(e-?\d+)?", text)]

    def _others(self, fields: dict[str, list[Column]]) -> list[str]:
        names = [column.name for column in self._shapes.columns if not column.path]
        moved = {
            column.name
            for field, columns in fields.items()
            for column in columns
            if not column.path
            and (field == "user_id" or field not in self._expressions)
            and (field in MOVED_FIELDS or (column.name == field and field in NARROW_FIELDS))
        }
        return [name for name in names if name not in moved]


def watched_names(mapping: Mapping, shapes: Shapes) -> tuple[set[str], set[str]]:
    """The names that would change the mapping if a later row had them: among its own keys, and nested."""
    if shapes.is_final:
        return set(), set()
    at_top = {plain_name(name) for groups in FIELD_NAMES.values() for group in groups for name in group}
    unfound = FIELD_NAMES.keys() - mapping.fields.keys() - {*mapping.configured, *TIME_FIELDS[1:], "events"}
    nested = {plain_name(name) for field in unfound for group in FIELD_NAMES[field] for name in group} - ONLY_AT_TOP
    nested |= {"choices", "role"} if {"question", "answer"} & unfound else set()
    return at_top | {plain_name(key) for key in PROMPT_LOG_KEYS}, nested - shapes.words


def lacks_time(rows: Rows, mapping: Mapping) -> MappingError:
    columns = ", ".join(rows.columns[:20])
    return MappingError(f"{rows.origin} has no started_at column among {columns}; {say_which([mapping])}")


def _rank(field: str, column: Column) -> tuple[int, int] | None:
    """How deep the column lies and how sure its name is, if that is a usual one for the field. Less is better."""
    words = [plain_name(word) if word[:1] != "[" else word for word in column.words]
    endings = CHAT_ENDINGS.get(field, [])
    for ending in endings:
        outer = words[: -len(ending)]
        if tuple(words[-len(ending) :]) == ending and {*outer} <= {*CONTAINERS, "messages", "conversation"}:
            # The messages may be only the history that was sent, so any other answer goes before them.
            depth = len(words) + DEEPEST * (ending == (LAST_ANSWERED,))
            return depth, len(FIELD_NAMES[field]) + endings.index(ending)
    for depth in range(max(len(words) - 2, 0), len(words)):  # `user.id` is `user_id`
        name = "".join(words[depth:])
        place = NAME_RANKS[field].get(name)
        if place is not None and {*words[:depth]} <= CONTAINERS and not (depth and name in ONLY_AT_TOP):
            return len(words), place
    return None
