"""Times as spreadsheets and people write them."""

import re
from datetime import datetime, timedelta

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DAY_AND_MONTH = r"^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?\d\d"  # in either order
MONTH = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
DAY, YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
DATES = (
    r"(?P<year>\d{4})(?:[-/.]|년) ?(?P<month>\d\d?)(?:[-/.]|월) ?(?P<day>\d\d?)[.일]?",
    r"(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?{YEAR}",
    rf"{DAY}[-/ ]{MONTH}[-/, ]+{YEAR}",
    rf"{MONTH} {DAY},? {YEAR}",
)
CLOCK = (
    r"(?:(?:[-,:_t ]+|,? at )(?P<half>오전 |오후 )?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<meridiem>[ap])?(?:\.?m\.?)? ?(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d:?\d\d)?(?: \([a-z ]+\))?)?"
)
FORMS = [re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?{date}{CLOCK}") for date in DATES]
# Spreadsheets count days from here. The range is the years 2000 to 2099.
SERIAL_ZERO, SERIALS = datetime.fromisoformat("1899-12-30"), range(36_526, 73_051)


def as_iso(text: str, day_first: bool) -> str:
    """The time in ISO 8601, with an offset only if it had one. Empty if it is in no known form."""
    text = " ".join(text.lower().split())
    if (serial := re.fullmatch(r"(\d{5})([.,]\d+)?", text)) and int(serial[1]) in SERIALS:
        # A day's fraction has about millisecond precision.
        return (SERIAL_ZERO + timedelta(milliseconds=round(float(text.replace(",", ".")) * 86_400_000))).isoformat()
    found = next((match.groupdict() for form in FORMS if (match := form.fullmatch(text))), None)
    if not found:
        return ""
    if "first" in found:
        found["day"], found["month"] = (found["first"], found["second"])[:: 1 if day_first else -1]
    month = MONTHS.index(found["name"]) + 1 if "name" in found else int(found["month"])
    year, hour = int(found["year"]) + (2000 if len(found["year"]) == 2 else 0), int(found["hour"] or 0)
    if half := found["meridiem"] or found["half"]:
        hour = hour % 12 + (12 if half in ("p", "오후 ") else 0)
    clock = f"{hour:02}:{found['minute'] or '00'}:{(found['seconds'] or '00').replace(',', '.')}"
    return f"{year}-{month:02}-{int(found['day']):02}T{clock}{found['offset'] or ('Z' if found['utc'] else '')}"
