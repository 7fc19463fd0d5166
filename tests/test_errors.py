import pytest

from rag_quality.errors import path_without_passwords, without_passwords


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("postgres:/me:hunter2@host/db", "postgres:/me:***@host/db"),
        ("my sql://me:hunter:2@host/db", "my sql://me:***@host/db"),
        ("host=db password=hunter&2 user=me", "host=db password=*** user=me"),
        ("logs/2026-11-02T10:00.jsonl", "logs/2026-11-02T10:00.jsonl"),
    ],
)
def test_a_mistyped_address_loses_its_password(path, shown):
    assert path_without_passwords(path) == shown


def test_a_sentence_loses_only_its_passwords():
    assert without_passwords("denied: me@host used hunter2", ["hunter2"]) == "denied: me@host used ***"
