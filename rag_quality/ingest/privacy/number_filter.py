"""The quick filter's view of numbers.

It is coarse on purpose. With every notation and cue in it, or with numbers that may start within one another, RE2's
automaton outgrows its cache and runs ten times slower.
"""

from rag_quality.ingest.privacy.escapes import escaped_or_not
from rag_quality.stand_ins import JSON_ESCAPE

ODD_SEPARATORS = "－‐‑–\u00a0\u202f\u3000"
NEXT = "(?:[./-]?[0-9])"
# Seven digits or more, but for times since 1970, which start with 15 to 19 and have 10, 13, 16 or 19.
BARE = "(?:[02-9][0-9]|1[0-4])[0-9]{5,}|1[5-9][0-9]{5}(?:[0-9]{0,2}|[0-9]{4}(?:[0-9]{3})*[0-9]?)"
YOUNG_RESIDENT = "1[5-9][01][0-9][0-3][0-9][34][0-9]{6}"  # which looks like such a time
# In groups, but for dates and decimals.
JOINED = (
    f"[0-9]{{1,3}}[/-][0-9]{NEXT}{{3,}}|[0-9]{{4,}}[/-][0-9]{{3}}{NEXT}*|[0-9]{{5,}}[/-][0-9]{NEXT}*"
    rf"|[03-9][0-9]{{3}}[./-][0-9]+[./-][0-9]{NEXT}*|[0-9]{{1,3}}\.[0-9]+[./-][0-9]{NEXT}*"
)
WITH_LETTERS = "(?:[A-Z]+|[0-9]+[A-Z]+)[0-9][0-9A-Z]{3,}"
ONE_WORD = f"(?:[A-Z]+-?)?(?:{BARE}|{JOINED})(?:-?[A-Z]{{1,2}})?|{WITH_LETTERS}"
# The end of one group and the start of the next, but for a date and its time.
SPACED = r"[0-9][ ()][ ()/-]*[0-9](?:[0-9][ ./-]?|[ ./-][0-9]?)[0-9]|[0-9]{3}-?[ ()][ ()/-]*[0-9]|[0-9]- [0-9]{3}"


def suspect_pattern() -> str:
    before = rf"(?:(?:^|{JSON_ESCAPE})[.-]?|[^0-9A-Za-z.-]|[^0-9]\.|[^0-9A-Za-z]-)"
    after = r"(?:$|[^0-9A-Za-z.:-]|[.:](?:$|[^0-9])|-(?:$|[^0-9A-Fa-f]))"
    odd = escaped_or_not("|".join(ODD_SEPARATORS))
    return "|".join(
        [
            f"{before}(?:{ONE_WORD}|{YOUNG_RESIDENT}){after}",
            SPACED,
            r"\+ ?[0-9](?:[ ()./-]*[0-9]){4}",
            # What may touch a word: the last groups of a phone or a card, unlike those of a UUID, or a long run.
            r"[.)-][0-9]{3,6}[.-][0-9]{4,5}(?:$|[^0-9a-f-]|-(?:$|[^0-9A-Fa-f]))",
            rf"[0-9]{{6}}[.-][0-9]{{7}}|(?:[g-z-]|de)[0-9]{{13}}|-010-?[0-9]{{4}}-?[0-9]{{4}}{after}",
            rf"[０-９＋]|\\u[fF]{{2}}(?:1[0-9]|0[bB])|[0-9)](?:{odd})|(?:{odd})[0-9]|[0-9]\\+/",
        ]
    )
