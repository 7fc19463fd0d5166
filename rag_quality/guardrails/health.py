"""Advice on each guardrail from its metrics, and an audit of the judge."""

from rag_quality.errors import UsageError
from rag_quality.measure.guardrails import failing_fields, firings, unlabelled_sample
from rag_quality.measure.history import LOOK_BACK, History
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.base import Table
from rag_quality.results.reports import Bounded, Estimates, Guardrails, JudgeAudit, Layer
from rag_quality.rules.guardrails import LAYERS
from rag_quality.stats.agreement import cohens_kappa, corrected_rate

TOO_OFTEN, MOSTLY = 0.2, 0.5  # which the lower end of the interval must pass
ENOUGH_TURNS = 300
MISSED_FIRINGS = 10
MOST_FIELDS = 5


def guardrail_health(history: History, metrics: Estimates) -> Guardrails:
    layers = [layer for name in LAYERS if (layer := _layer(history, name, metrics))]
    return Guardrails(layers, _audit(metrics), failing_fields(history.period, MOST_FIELDS))


def sample_to_label(history: History, size: int, seed: int) -> Table:
    """Without the judge's verdict, which would sway the label."""
    if "judged" not in history.rules.signals:
        raise UsageError(f"the {history.rules.pack} pack reads no judge's scores")
    rows = unlabelled_sample(history.period, size, seed)
    if not rows:
        raise UsageError("no judged turn in this period is without a label")
    return Table(["id", "verdict", "route", "question", "answer"], rows)


def _layer(history: History, name: str, metrics: Estimates) -> Layer | None:
    if not (fired := metrics.get(f"fired.{name}")) or not history.rules.metrics[f"fired.{name}"].column:
        return None
    if silence := _silence(history, name):
        return Layer(name, "silent", silence)
    if not fired.of or fired.value is None or fired.low is None or fired.high is None:
        return None
    good = metrics[f"blocked_good.{name}"]
    if good.low is not None and good.low > MOSTLY:
        return Layer(name, "too_tight", Note("advice.blocks_good", count=good.count, of=good.of))
    if fired.low > TOO_OFTEN:
        return Layer(
            name,
            "too_tight",
            Note("advice.frequent", rate=numbers.percent(fired.value), low=numbers.percent(fired.low)),
        )
    if fired.count:
        return Layer(name, "holds", Note("advice.holds", count=fired.count, alone=metrics[f"alone.{name}"].count))
    if fired.of >= ENOUGH_TURNS:
        return Layer(name, "may_widen", Note("advice.may_widen", of=fired.of, high=numbers.percent(fired.high)))
    return Layer(name, "too_few", Note("advice.too_few", of=fired.of))


def _silence(history: History, name: str) -> Note | None:
    """Looks back before the period too: a layer that broke last week must not pass for one that is not needed."""
    selection = history.selection
    scope = history.traffic.between(selection.since and selection.since - LOOK_BACK, selection.until)
    last, fired, before, since = firings(scope, f"caught_by_{name}")
    if not fired or min(fired, expected := fired / before * since) < MISSED_FIRINGS:
        return None
    return Note("advice.silent", fired=fired, last=numbers.moment(last), turns=since, expected=round(expected))


def _audit(metrics: Estimates) -> JudgeAudit | None:
    bad, good, passed = (metrics[name] for name in ("false_pass", "false_block", "judge_pass"))
    if bad.count is None or good.count is None or not (bad.of or good.of):
        return None
    matrix = ((good.of or 0) - good.count, bad.count, good.count, (bad.of or 0) - bad.count)
    kappa, corrected = cohens_kappa(matrix), corrected_rate(matrix, passed.count or 0, passed.of or 0)
    return JudgeAudit(*matrix, Bounded(*kappa) if kappa else None, Bounded(*corrected) if corrected else None)
