import json
import random
import re
import subprocess
import sys
import uuid

import duckdb
import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.ingest.privacy.masking import Masker, suspect_pattern
from rag_quality.ingest.privacy.numbers import notations
from rag_quality.stand_ins import ANY_STAND_IN, named_masks, shows
from tests.privacy.masking_cases import IN_CONTEXT, LOOK_ALIKES

# Keys are joined here so that no scanner takes this file for a leak.
PERSONAL = {
    "kim.minsu+rag@example.co.kr": "email",
    "홍길동@example.com": "email",
    "010-1234-5678": "phone",
    "01012345678": "phone",
    "010 1234 5678": "phone",
    "010.1234.5678": "phone",
    "02-123-4567": "phone",
    "031)123-4567": "phone",
    "+82-10-1234-5678": "phone",
    "+1 (415) 555-2671": "phone",
    "+442079460958": "phone",
    "(415) 555-2671": "phone",
    "415-555-2671": "phone",
    "010\u00a01234\u20115678": "phone",
    "０１０-１２３４-５６７８": "phone",
    "82-10-1234-5678": "phone",
    "415 555 2671": "phone",
    "kim%40회사.kr": "email",
    "password=P@ssw0rd123": "key",
    "4111.1111.1111.1111": "card",
    "4111-1111-1111-1111": "card",
    "5500 0000 0000 0004": "card",
    "4111111111111111": "card",
    "3782 822463 10005": "card",
    "900101-1234567": "resident_number",
    "9001011234567": "resident_number",
    "sk-" + "proj-Ab3dEf6hIj9lMn2pQr5tUv8x": "key",
    "AKIA" + "IOSFODNN7EXAMPLE": "key",
    "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8": "key",
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl": "key",
    "Bearer " + "9f8e7d6c5b4a39281706": "key",
    "api_key=" + "9f8e7d6c5b4a39281706": "key",
}
HARMLESS = [
    "1,200,000원",
    "월 200000원, 총 4111111111111111원",
    "$1,234.56",
    "2026-11-02",
    "2026.11.02 10:00:05",
    "20261102",
    "20261102100005",
    "2026-11-02T10:00:05.123+09:00",
    "2023 2024 2025 2026",
    "1793613600000",
    "1801011234567",
    "0.4111111111111111",
    "0.01012345678",
    "1588-1234",
    "3f10c021-0123-4567-8901-010123456789",
    "task-management-system-overview-page",
    "sk-learn-is-not-a-secret-at-all",
    "2026.03.02 1500 2000",
    "1,050 100 2000",
    "₩2501011234567",
    "1000 2000 3000 4000 won",
    "react@18.2.0",
    "192.168.100.1000",
]
masker = Masker("key")


@pytest.fixture(scope="module")
def matching():
    """Those of the texts that RE2 finds the pattern in."""
    connection = duckdb.connect()
    sql = "select text from unnest($texts) as given(text) where regexp_matches(text, $pattern)"
    return lambda pattern, texts: [
        text for (text,) in connection.execute(sql, {"texts": texts, "pattern": pattern}).fetchall()
    ]


@pytest.fixture(scope="module")
def is_suspect(matching):
    return lambda text: bool(matching(suspect_pattern(), [text]))


@pytest.mark.parametrize("value", PERSONAL)
@pytest.mark.parametrize("around", ["{}", "연락처는 {}입니다", "a\\n{}\\n", "2026-11-02 {}, 1."])
def test_personal_values_are_masked(is_suspect, value, around):
    text = around.format(value)
    masked, (before, after) = masker.mask(text), around.split("{}")
    assert is_suspect(text)
    assert value[-8:] not in masked["text"] or "example" in value
    assert value not in masked["text"]
    assert masked["kinds"] == [PERSONAL[value]]
    assert masked["text"].startswith(before)
    assert masked["text"].endswith(after)


@pytest.mark.parametrize("text", HARMLESS + LOOK_ALIKES)
def test_amounts_dates_and_ids_are_untouched(text):
    assert masker.mask(text) == {"text": text, "kinds": []}


@pytest.mark.parametrize("text", ["tel{}", "{}원래 번호", "2-{}", "{}.2번째", "{}x12"])
def test_a_phone_number_against_other_text(is_suspect, text):
    assert is_suspect(text.format("010-1234-5678"))
    assert "5678" not in masker.mask(text.format("010-1234-5678"))["text"]


def test_a_mask_keeps_the_shape_and_tells_values_apart():
    first, again, other = masker.mask("010-1234-5678 010-1234-5678 010-1234-5679")["text"].split()
    assert first == again != other
    assert re.fullmatch(r"00\d-\d{4}-\d{4}", first)
    assert Masker("another key").mask("010-1234-5678")["text"] != first


@pytest.mark.parametrize(("kind", "before", "value", "after"), IN_CONTEXT)
def test_a_value_goes_whole_and_its_context_stays(kind, before, value, after):
    masked = masker.mask(before + value + after)
    name = {"email": "[email]", "key": "[key]", "ip_address": "[ip address]"}.get(kind, "[number]")
    assert masked["kinds"] == [kind]
    assert shows(kind, masked["text"])
    assert named_masks(masked["text"]) == before + name + after


def test_a_mobile_number_of_every_country():
    examples = (phonenumbers.example_number_for_type(region, 1) for region in phonenumbers.SUPPORTED_REGIONS)
    for number in (number for number in examples if number and len(str(number.national_number)) >= 8):
        for notation in (phonenumbers.PhoneNumberFormat.E164, phonenumbers.PhoneNumberFormat.INTERNATIONAL):
            assert named_masks(masker.mask(phonenumbers.format_number(number, notation))["text"]) == "[number]"


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("password", ['a"b\nc, d\\', "пароль 12", "\\n}]:x", "tab\there'"])
def test_a_password_with_escapes_goes_whole_from_nested_json(password, depth):
    document = {"password": password, "next": "kept"}
    for _ in range(depth):
        document = json.dumps(document)
    document = masker.mask(document)["text"]
    for _ in range(depth):
        document = json.loads(document)
    assert {name: named_masks(value) for name, value in document.items()} == {"password": "[key]", "next": "kept"}


# As stores hold them already: a rule that spots a repeat must see one across versions.
@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("010-1234-5678", "004-9097-8813"),
        ("+1 (415) 555-2671", "+0 (065) 850-0346"),
        ("4111 1111 1111 1111", "9959 6618 1341 0397"),
        ("900101-1234567", "990207-3080771"),
        ("Kim@example.com", "fdac2c2ad679@masked.invalid"),
        ("password=P@ssw0rd123", "password=maskedclgjizxh"),
    ],
)
def test_stand_ins_stay_as_stored(value, stored):
    assert masker.mask(value)["text"] == stored


def test_decomposed_text_is_left_to_the_caller(is_suspect):
    assert masker.mask("cafe\u0301")["text"] == "cafe\u0301"
    assert not is_suspect("cafe\u0301")


def test_the_libraries_load_only_for_a_candidate_number():
    script = (
        "import sys; from rag_quality.patterns.hook import Masker; Masker('key').mask('fix line 12 by 2026-11-02');"
        "assert not {'phonenumbers', 'stdnum'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_ids_times_and_scores_rarely_pass_for_personal_or_masked(matching):
    chance = random.Random(1)
    for make in (
        lambda: str(uuid.UUID(int=chance.getrandbits(128))),
        lambda: chance.randbytes(32).hex(),
        lambda: str(chance.randrange(16 * 10**8, 19 * 10**8)),
        lambda: str(chance.randrange(16 * 10**11, 19 * 10**11)),
        lambda: f"2026-11-{chance.randint(10, 30)}{chance.choice('T ')}10:00:05.{chance.randrange(10**6):06}+09:00",
        lambda: str(chance.random()),
    ):
        texts = [make() for _ in range(1000)]
        assert len(matching(suspect_pattern(), texts)) < 30
        assert len(matching(ANY_STAND_IN, texts)) < 10


@pytest.fixture(scope="module")
def mixtures():
    """Texts and pieces of them, run together, with some digits changed."""
    chance = random.Random(1)
    pieces = [*PERSONAL, *HARMLESS, *LOOK_ALIKES, *"\n\t\\\"., -1n@\x01:'/가\u00a0" * 25]
    pieces += [piece for _, before, value, after in IN_CONTEXT for piece in (before, value, before + value + after)]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 3))) for _ in range(1000)]
    return [re.sub("[0-9]", lambda digit: chance.choice(digit[0] * 90 + "0123456789"), text) for text in texts]


def test_json_stays_valid(mixtures):
    for place, text in enumerate(mixtures):
        inner = json.dumps({text: [text], "phone": 4155552671, "password": 83920174})
        document = json.dumps([text, inner, 4111111111111111], ensure_ascii=place % 2 == 0)
        _, inner, card = json.loads(masker.mask(document)["text"])
        assert card != 4111111111111111
        assert json.loads(inner)["phone"] != 4155552671


def test_every_change_is_suspected_shown_and_final(matching, mixtures):
    results = {text: masker.mask(text)["text"] for text in (*mixtures, *map(json.dumps, mixtures))}
    changed = [text for text, masked in results.items() if masked != text]
    stored = [results[text] for text in changed]
    assert len(changed) > 500
    assert matching(suspect_pattern(), changed) == changed
    assert matching(ANY_STAND_IN, stored) == stored
    assert [masker.mask(text)["text"] for text in stored] == stored


@pytest.mark.parametrize("notation", notations(), ids=lambda notation: notation.kind)
def test_the_quick_filter_knows_every_notation(matching, notation):
    values = []

    @settings(max_examples=40, derandomize=True)
    @given(st.from_regex(notation.regex, fullmatch=True))
    def collect(value):
        values.append(value)

    collect()
    changed = [value for value in values if masker.mask(value)["text"] != value]
    assert matching(suspect_pattern(), changed) == changed
