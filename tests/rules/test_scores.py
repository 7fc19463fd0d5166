"""Each score is a metric of its own."""

import pytest

from tests.rows import configure, write
from tests.runs import run


def scored(**scores):
    return [{"name": "judge", "attributes": {"scores": scores}}]


def test_scores_on_two_scales_stay_apart(report):
    metrics = report(write(run(4, events=scored(faithfulness=0.9, stars=5))))["metrics"]
    assert [metrics[name]["value"] for name in ("score.faithfulness", "score.stars")] == pytest.approx([0.9, 5])
    assert metrics["judge_score"]["value"] is None


@pytest.mark.parametrize(
    ("name", "config", "verdict"),
    [
        ("faithfulness", "", "better"),
        ("thumbs_down", "", "worse"),
        ("hallucination_free", "", "changed"),
        ("risk_rating", "", "changed"),
        ("zeta", "", "changed"),
        ("zeta", '[scores.zeta]\nbetter = "lower"', "worse"),
    ],
)
def test_only_the_config_or_a_well_known_name_gives_a_direction(cli, name, config, verdict):
    configure(config)
    before, after = (write(run(40, events=scored(**{name: score})), f"{score}.jsonl") for score in (0, 1))
    [comparison] = cli("compare", after, "--baseline", before, "--format", "json").json["comparisons"]
    assert comparison["metrics"][f"score.{name}"]["verdict"] == verdict
