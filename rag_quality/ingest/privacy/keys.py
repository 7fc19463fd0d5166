"""Finds credentials that show by their own form what they are."""

import re
from collections.abc import Iterator

from rag_quality.ingest.privacy.escapes import escaped_or_not
from rag_quality.ingest.privacy.finding import Found, compiled, table
from rag_quality.ingest.privacy.secret_values import is_placeholder, is_random
from rag_quality.stand_ins import JSON_ESCAPE

KEY = "[A-Za-z0-9_-]"
PEM_START = "-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
BASE64_LINE = "[A-Za-z0-9+/=]{8,}"
PEM_CUT_SHORT = r'(?:\s*+[A-Za-z0-9+/=]{16,})++(?:\n[A-Za-z0-9+/=]+(?![^\n"]))?|\s*+MII[A-Za-z0-9+/=]+'
# By a piece of text that every match has: what comes before the secret, and the secret.
RANDOM_FORMS = {
    "eyJ": ("eyJ", rf"{KEY}{{8,}}+(?:\.{KEY}*+){{2}}(?:\.{KEY}++\.{KEY}++)?|{KEY}{{8,}}+(?:\.{KEY}++)?"),
    "SG.": (r"SG\.", rf"{KEY}{{16,32}}\.{KEY}{{16,}}"),
    ":AA": ("[0-9]{8}:AA", f"{KEY}{{30,}}"),
    "hooks.slack.com": (r"hooks\.slack\.com/services/", "[A-Za-z0-9/]{20,}"),
    "/api/webhooks/": ("/api/webhooks/", "[A-Za-z0-9/_-]{30,}"),
    "earer": ("[Bb]earer ", "[A-Za-z0-9_./+=~|-]{8,}"),
    "EARER": ("BEARER ", "[A-Za-z0-9_./+=~|-]{8,}"),
    "Basic ": ("Basic ", "(?=.[a-z]{0,2}[0-9A-Z])[A-Za-z0-9][A-Za-z0-9+/]{7,}=*"),
}
PASSWORD_FORMS = {
    "://": (r"://[^\s:/@\"]{0,64}:", r"(?![0-9]{1,5}[/?])[^\s\"/]{1,200}(?=@)|(?![0-9]{1,5}[/?])[^\s\"@]{1,200}(?=@)"),
    "curl": (r" (?:-u|--user) '?[\w.@-]{1,64}:", r"[^\s\"']+"),
    "mysql": (r"mysql[a-z]{0,8} [^\n\"]{0,80}?(?<= )-p'?", r"[^\s\"']{4,}"),
    "sshpass": ("sshpass -p ?'?", r"[^\s\"']+"),
}
# For the quick filter: one of these is in every match of the forms above.
SIGNS = (
    *("PRIVATE KEY", "eyJ", r"SG\.", "[0-9]:AA", r"slack\.com/s", "/webhooks/", "earer ", "EARER "),
    *("Basic [0-9A-Za-z][a-z]?[a-z]?[0-9A-Z]", " -u ", " --user ", " -p[^ ]", "sshpass", "[^ \n]@"),
)


def suspect_pattern() -> str:
    vendor = f"(?:^|[^A-Za-z0-9]|{JSON_ESCAPE}){_any_prefix()}"
    return "|".join([vendor, *map(escaped_or_not, SIGNS)])


def _any_prefix() -> str:
    return "(?:" + "|".join(table()["keys"]["prefixes"].replace(".", r"\.").split()) + ")"


def private_keys(text: str) -> Iterator[Found]:
    if "PRIVATE KEY" not in text:
        return
    for block in compiled(f"{PEM_START}((?:[^-]|-(?!----))*+)(-----END [A-Z0-9 ]{{1,40}}-----)?").finditer(text):
        lines = list(compiled(BASE64_LINE).finditer(text, *block.span(1)))
        if not block[2]:  # cut short, so only the lines that follow at once are sure to belong
            if rest := compiled(PEM_CUT_SHORT).match(text, block.start(1)):
                yield Found(block.start(), rest.end())
        elif '"' in block[1]:  # each line is a string of its own
            yield from (Found(*line.span()) for line in lines if is_random(line[0]) and not line[0].isdigit())
        elif lines:
            yield Found(*block.span())


def vendor_keys(text: str) -> Iterator[Found]:
    long_words = " ".join(word for word in text.split() if len(word) > 16)
    if long_words and any(prefix in long_words for prefix in table()["keys"]["prefixes"].split()):
        for match in compiled(f"(?<![A-Za-z0-9]){_any_prefix()}({KEY}{{16,}})").finditer(text):
            if is_random(match[1]):
                yield Found(*match.span(1))


def tokens(text: str) -> Iterator[Found]:
    for match in _matches(RANDOM_FORMS, text):
        is_glued = match[0].startswith("eyJ") and re.match("[A-Za-z0-9]", text[match.start() - 1 : match.start()])
        if not is_glued and is_random(match["secret"]):
            yield Found(*match.span("secret"))


def inline_passwords(text: str) -> Iterator[Found]:
    """In URLs and commands."""
    for match in _matches(PASSWORD_FORMS, text):
        if not is_placeholder(match["secret"]):
            yield Found(*match.span("secret"))


def _matches(forms: dict[str, tuple[str, str]], text: str) -> Iterator[re.Match[str]]:
    for hint, (before, secret) in forms.items():
        if hint in text:
            yield from compiled(f"{before}(?P<secret>{secret})").finditer(text)
