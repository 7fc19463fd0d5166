"""How well, and how fast, `patterns` groups questions."""

import csv
import json
import os
import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.projects import forget
from benchmarks.timing import heading, row, timed
from rag_quality.api import Project
from tests.questions import b_cubed, write_questions
from tests.rows import COMMAND, SHARED, configure

OWN_SETS = Path(__file__).with_name("questions")  # model-labelled; a question with no category is a one-off
BANKING = Path(os.environ.get("BANKING77", SHARED / "samples/questions/banking77-test.csv"))
SEEDS = range(1000, 1040)  # the constants were tuned on seeds below these


def labelled(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [(line["text"], line["category"] or line["text"]) for line in csv.DictReader(file)]


def draw(questions, seed, intents=20, each=15):
    by_intent, chance = defaultdict(list), random.Random(seed)
    for question in questions:
        by_intent[question[1]].append(question)
    return [one for name in chance.sample(sorted(by_intent), intents) for one in chance.sample(by_intent[name], each)]


def score(questions):
    found = Project().patterns(write_questions([text for text, _ in questions]))
    return b_cubed([intent for _, intent in questions], [pattern.turn_ids for pattern in found.patterns])


def run(_):
    sets = {
        "Requests to a coding agent": [labelled(OWN_SETS / "coding.csv")],
        "Korean": [labelled(OWN_SETS / "korean.csv")],
    }
    if not BANKING.exists():
        print("\nSet BANKING77 to that data set's test.csv for the main figures.")
    else:
        banking, one_offs = labelled(BANKING), labelled(OWN_SETS / "one-offs.csv")
        speed([text for text, _ in banking])
        sets["BANKING77, 20 intents of 15"] = [draw(banking, seed) for seed in SEEDS]
        sets["The same with 50 one-offs"] = [draw(banking, seed) + one_offs for seed in SEEDS[:10]]
        sets["BANKING77, 10 intents of 4"] = [draw(banking, seed, 10, 4) for seed in SEEDS[:10]]
    print("\n| B-cubed F1 | draws | default | its range | by wording |\n|---|--:|--:|--:|--:|")
    for name, draws in sets.items():
        configure("")
        scores = [score(questions) for questions in draws]
        configure('patterns.model = "none"')
        wording = mean(score(questions) for questions in draws[:10])
        print(f"| {name} | {len(draws)} | {mean(scores):.3f} | {min(scores):.2f}–{max(scores):.2f} | {wording:.2f} |")


def speed(texts):
    variants = (f"{opening}{text}" for opening in ("", "Hello, ", "One question: ", "Sorry, ") for text in texts)
    command = (COMMAND, "patterns", write_questions(list(dict.fromkeys(variants))[:10_000]), "--format", "json")
    heading("10,000 distinct questions", "patterns")
    for name, timing in {
        "first run": timed(*command, before=forget, runs=1),
        "second": timed(*command, runs=1),
    }.items():
        row(name, timing, f"{len(json.loads(timing.output)['patterns']):,}")
