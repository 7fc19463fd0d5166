import json
import re

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.ingest.privacy.masking import Masker, suspect_pattern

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
def is_suspect():
    connection = duckdb.connect()
    return lambda text: connection.execute("select regexp_matches(?, ?)", [text, suspect_pattern()]).fetchall()[0][0]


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


@pytest.mark.parametrize("text", HARMLESS)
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


fragments = st.sampled_from([*PERSONAL, *HARMLESS, *'\n\t\\"., -1n@\x01\u0303', "가"])


@settings(max_examples=300)
@given(st.lists(fragments, max_size=6).map("".join), st.booleans())
def test_json_stays_valid_and_the_quick_filter_misses_nothing(is_suspect, text, ascii_only):
    document = json.dumps(
        {"text": text, "inner": json.dumps([text]), "card": 4111111111111111}, ensure_ascii=ascii_only
    )
    masked = json.loads(masker.mask(document)["text"])
    assert isinstance(json.loads(masked["inner"])[0], str)
    assert masked["card"] != 4111111111111111
    assert masker.mask(text)["text"] == text or is_suspect(text)
