"""The SQL aggregates that reports ask of the facts. Each can be merged, so a busy day's are stored."""

from rag_quality.rules.model import Metric, RuleSet, contract_column, evidence_column
from rag_quality.sqltext import identifier

IS_FINISHED = "status != 'running'"
TURNS, OLDEST, NEWEST = "count(*)", "min(started_at)", "max(started_at)"


def counted(condition: str) -> str:
    return f"coalesce(count_if({condition}), 0)::bigint"  # quicker than a filter clause


FINISHED = counted(IS_FINISHED)
SUCCEEDED = counted("status = 'success'")
ANSWERED = counted(f'"answered" and {IS_FINISHED}')


def of_metric(metric: Metric) -> dict[str, str]:
    """For a rate or a mean. A share is counted by its values, and a quantile cannot be merged."""
    column = identifier(metric.column or "")
    if metric.kind == "mean":
        return {
            "sizes": f"count({column})",
            "totals": f"coalesce(fsum({column}), 0)",
            "squares": f"coalesce(fsum({column} * {column}), 0)",
        }
    repeats = {"repeats": f"coalesce(sum({identifier(metric.total_column)}), 0)::bigint"} if metric.total_column else {}
    return {"sizes": f"count({column})", "totals": counted(column), **repeats}


def of_evidence(rules: RuleSet) -> dict[str, str]:
    prefix = evidence_column("")
    return {
        column.removeprefix(prefix): f"bool_or({identifier(column)})"
        for column, rule in rules.rules.items()
        if column.startswith(prefix) and not rule.is_late
    }


def of_events(rules: RuleSet) -> dict[str, str]:
    return {name: counted(f"{identifier(column)} and {IS_FINISHED}") for name, column in rules.events.items()}


def of_contracts(rules: RuleSet) -> dict[str, tuple[str, str]]:
    """How many answers broke each, and how many it applied to."""
    answers, columns = (
        f'"answered" and {IS_FINISHED}',
        {name: identifier(contract_column(name)) for name in rules.contracts},
    )
    return {
        name: (counted(f"{answers} and not {column}"), counted(f"{answers} and {column} is not null"))
        for name, column in columns.items()
    }


def of_all(rules: RuleSet) -> list[str]:
    metrics = [metric for metric in rules.metrics.values() if metric.column and metric.kind in ("rate", "mean")]
    return [
        *(TURNS, FINISHED, SUCCEEDED, ANSWERED, OLDEST, NEWEST),
        *(sql for metric in metrics for sql in of_metric(metric).values()),
        *of_evidence(rules).values(),
        *of_events(rules).values(),
        *(sql for pair in of_contracts(rules).values() for sql in pair),
    ]


def merged(aggregate: str) -> str:
    """SQL for the aggregate of a whole, from a column, named by the aggregate's text, of those of its parts."""
    function, parts = aggregate.partition("(")[0], identifier(aggregate)
    if function in ("min", "max", "bool_or"):
        return f"{function}({parts})"
    assert aggregate.removeprefix("coalesce(").startswith(("count", "sum(", "fsum(")) and "(distinct " not in aggregate
    return f"fsum({parts})" if "fsum(" in aggregate else f"sum({parts})::bigint"
