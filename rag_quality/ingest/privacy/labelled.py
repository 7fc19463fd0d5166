"""Finds credentials by the label before them: passwords, tokens, authorization headers and cookies."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from rag_quality.ingest.privacy.escapes import Unescaped, escaped_or_not
from rag_quality.ingest.privacy.finding import Found, any_word, compiled, lowered, one_of, starts_a_word, words
from rag_quality.ingest.privacy.secret_values import is_placeholder, is_random

LABELS = ("password", "secret", "token", "parameter", "pin", "authorization", "cookie")
SPACE = "(?: |\t|\u00a0)"
QUOTE = "(?:\"|'|`)"
PAIR = f'{QUOTE}, ?(?:"value": ?(?:\\{{ ?"stringvalue": ?)?)?'  # as in ("Cookie", "a=b")
ASSIGNS = rf"(?:{QUOTE}\]?|\*\*)?{SPACE}*(?:=>|:=|:|=|：)(?:\*\* )?{SPACE}*"
SAYS_IN_KOREAN_OR_JAPANESE = "는|은|가|を|は|是|为"
SAYS = rf"(?: (?:for|of|on) [a-z0-9@._ -]{{1,30}}?)? {{copula}}:? |(?:{SAYS_IN_KOREAN_OR_JAPANESE}) ?|'s | -> | - | |>"
# With only a space after a short label, the value must soon show that it is no word.
EARLY_SIGN = "[a-z]{0,3}[0-9!@#$%^&*+]"
# In JSON, the quote that ends a string is never followed by one of these.
INNER_QUOTE = r'"(?=[0-9A-Za-z!@#$%^&*])'
UNQUOTED = rf"(?:[!#-~]|{INNER_QUOTE}|[¡-ӿ])++"
TOKEN = r"[A-Za-z0-9_./+=%~|:-]++"
SCHEME = r"(?i:basic|bearer|token|digest|ntlm|oauth|api-?key|key|bot|aws\S{0,20}|[a-z-]{2,20}(?= \S{16})) +"
PARAMETER = r'[ ,;]{0,3}([\w.$%-]{1,64})=(?:"(?=\w)([\w./+=%:@-]*+)"|([^\s;,"\']*+))'
MEMBER = r"""[\s,]{0,20}["']([\w.-]{1,64})["']: ?["']([\w%.+/=-]*+)["']"""
COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority")
LONGEST_SKIPPED = 64


def suspect_pattern() -> str:
    """Looks no further than a few characters past a label, as each step multiplies the states of RE2's automaton."""
    passwords = [word for word in words("password") if _is_plainly_a_password(word)]
    others = {word for name in LABELS if name != "parameter" for word in words(name)} - {*passwords}
    sign = f"(?:{QUOTE}|\\*\\*|\\])*{SPACE}*(?:[:=>]|：|->|- )|{QUOTE}, ?{QUOTE}|{SAYS_IN_KOREAN_OR_JAPANESE}"
    spoken = f" (?:(?:{any_word('copula')}|for|of|on)[ :]|{QUOTE}|{EARLY_SIGN})"
    parameter = f"{_shortest(words('parameter'))}=|authori[sz]ation "
    pattern = f"{_shortest(passwords)}|{_shortest(others)}(?:{sign}|{spoken})|{parameter}"
    return f"(?i:{escaped_or_not(pattern)})"


def _is_plainly_a_password(label: str) -> bool:
    return label in words("password") and (len(label) > 5 or not label.isascii())


def _shortest(labels: Iterable[str]) -> str:
    """A pattern that finds "token" finds "access token" too."""
    listed = set(labels)
    return one_of(label for label in listed if not label.endswith(tuple(listed - {label})))


@cache
def _label() -> re.Pattern[str]:
    says = SAYS.replace("{copula}", any_word("copula"))
    return compiled(
        f"(?P<label>{any_word(*LABELS)})(?:(?P<assigns>{ASSIGNS})(?P<below>\r?\n *)?|(?P<pair>{PAIR})|(?P<says>{says}))"
    )


@cache
def _hints() -> set[str]:
    """One of these is in every label, and is far quicker to look for."""
    ends = {
        word.split()[-1] if len(word.split()[-1]) > 3 else word.split()[0] for name in LABELS for word in words(name)
    }
    return {end for end in ends if not any(other in end for other in ends - {end})}


def labelled_secrets(text: str, source: Unescaped) -> Iterator[Found]:
    lower, place = lowered(text), 0
    if not any(hint in lower for hint in _hints()):
        return
    while label := _label().search(lower, place):
        place = label.start() + 1
        kind = next(name for name in LABELS if compiled(any_word(name)).fullmatch(label["label"]))
        # A short label may be the end of another word, as in bypass.
        if (len(label["label"]) < 6 and not starts_a_word(text, label.start())) or not _suits(kind, label):
            continue
        start, end, is_quoted = _value(text, source, label)
        if kind == "cookie":
            found, end = _cookies(text, start, end if is_quoted else len(text))
        elif kind == "authorization":
            found, end = _authorization(text, start, end if is_quoted else len(text))
        else:
            found = _secret(kind, label, text, start, end, is_quoted=is_quoted)
        yield from found
        # A refused value may hold a label, but to read a long one again and again would take quadratic time.
        place = max(end, label.end()) if found or end - start > LONGEST_SKIPPED else label.end()


def _suits(kind: str, label: re.Match[str]) -> bool:
    if label["label"] == "pass" and label.string[label.start() - 1 : label.start()] == " ":
        # More often a verb or a round, as in "first pass: 1234".
        before = label.string[max(label.start() - 40, 0) : label.start()]
        return label["assigns"] == "=" or bool(re.search(r"user|login|[\W\d] \Z", before))
    if kind == "parameter":
        return label["assigns"] == "="
    if label["says"] in (" ", "'s ") and not _is_plainly_a_password(label["label"]):
        return label["says"] == " " and bool(compiled(f"{QUOTE}|{EARLY_SIGN}").match(label.string, label.end()))
    if label["says"] == ">":
        return bool(compiled("[^<]{1,200}</").match(label.string, label.end()))
    if label["pair"]:  # otherwise it may be a list of names
        is_header = kind in ("authorization", "cookie") or label["label"].startswith("api")
        return "value" in label["pair"] or (is_header and label.string.startswith(("'", '"'), label.end()))
    return True


def _value(text: str, source: Unescaped, label: re.Match[str]) -> tuple[int, int, bool]:
    """Its start and end, and whether it is in quotes. It never runs past the end of a JSON string."""
    start = label.end()
    if opening := compiled(r"""(?:\[ ?|b)?(["'`])|[“‘「]""").match(text, start):
        start = opening.end()
        if opening[1] == "'" and text.startswith((", ", ")"), start):  # it ends a prompt, as in getpass('Password: ')
            return start, start, True
        if opening[1] != '"':
            rest = compiled(rf"(?:\\'|[^'`”’」\"\n]|'(?=\w)|{INNER_QUOTE})*+").match(text, start)
            return start, rest.end() if rest else start, True
        is_json_value = _follows_json_key(label) and source.width(label.end("label")) == source.width(start - 1)
        if not is_json_value and compiled(r"\s*+(?:[,:}\]]|$)").match(text, start):  # the quote ends a string
            return start, start, True
        return start, _closing_quote(text, source, start), True
    if _follows_json_key(label) and (bare := compiled(r"[\[{]|[-+.\w]*+(?=\s*+[,}\]])").match(text, start)):
        return start, bare.end() if bare[0].isdigit() else start, False
    value = compiled(UNQUOTED).match(text, start)
    return start, value.end() if value else start, False


def _follows_json_key(label: re.Match[str]) -> bool:
    return bool(re.search(r'"\s*:\s*$', label[0]))


def _closing_quote(text: str, source: Unescaped, start: int) -> int:
    for mark in compiled('["\n]').finditer(text, start):
        if source.width(mark.start()) <= (source.width(start - 1) if mark[0] == '"' else 1):
            return mark.start()
    return len(text)


def _secret(kind: str, label: re.Match[str], text: str, start: int, end: int, *, is_quoted: bool) -> list[Found]:
    value = text[start:end] if is_quoted else _without_what_follows(text[start:end])
    if is_placeholder(value) or value.lower().rstrip(".!?:)") in words("prose"):
        return []
    is_tag = label["says"] == ">"
    is_spoken = bool(label["says"] or label["below"]) and not is_tag
    is_listed = bool(label["pair"]) and "value" not in label["pair"]
    if value.lower() == label["label"]:  # a variable that is passed on
        return []
    if label["label"] == "secret" and not is_spoken and ("=" in label[0] or re.search("[a-z][0-9]+[a-z]", value)):
        kind = "secret"
    if kind == "pin":
        value = value.rstrip(".!?")
        is_secret = value.isdigit() and 3 + is_spoken <= len(value) <= 8
    elif kind in ("token", "parameter") or (kind == "secret" and (is_spoken or is_listed)):
        token = re.match(TOKEN, value)
        value = token[0] if token and not (is_quoted and " " not in value) else value
        is_secret = bool(token) and len(value) >= (8 if not is_spoken and "key" not in label["label"] else 16)
        is_secret = is_secret and "://" not in value and is_random(value) and not _names_a_record(label, value)
    elif is_spoken:
        is_secret = _is_spoken_password(value, label["says"] or " ", is_quoted=is_quoted) or (
            label["says"] == " is " and len(value) >= 9 and value.rstrip(".").isalpha() and _is_lone_noun(text, start)
        )
    elif not is_quoted and value.rstrip(".").isalpha() and label["assigns"] != "=" and not is_tag:
        value = _passphrase(text, start, value)
        is_secret = len(value) >= (4 if kind == "password" else 10)
    else:
        is_secret = len(value) >= (4 if kind == "password" else 6) and not _is_about_passwords(value)
    if not is_secret:
        return []
    is_bare_number = not is_quoted and value.isdigit() and _follows_json_key(label)
    return [Found(start, start + len(value), "numeric_key" if is_bare_number else "key")]


def _names_a_record(label: re.Match[str], value: str) -> bool:
    """Such as cache_key and idempotency_key, unlike STRIPE_KEY."""
    before = label.string[max(label.start() - 12, 0) : label.start()]
    return label["label"] == "_key" and ("=" not in label[0] or ":" in value or before.endswith(words("record")))


def _without_what_follows(value: str) -> str:
    """The next parameter, a closing tag, or the punctuation of the sentence."""
    value = re.split(r"[&;,](?=[A-Za-z_]{2,30}=)|</", value, maxsplit=1)[0].rstrip(",;")
    for opening, closing in ("()", "[]", "{}", "''", "``"):
        if value.endswith(closing) and opening not in value[:-1]:
            value = value[:-1]
    return value


def _is_spoken_password(value: str, says: str, *, is_quoted: bool) -> bool:
    if is_quoted:
        return len(value) >= 4 and (says != " " or " " not in value) and not _is_about_passwords(value)
    core = value.rstrip(".!?:")
    if core.isdigit():
        return len(core) >= (6 if says == " " else 4)
    is_mixed = re.search("[0-9!@#$%^&*+]", core) and not re.fullmatch(
        "[0-9]+[+]?-[a-z]+|(?i:sha|aes|utf)-?[0-9]+", core
    )
    return len(core) >= 6 and bool(is_mixed) and not _is_about_passwords(core)


def _passphrase(text: str, start: int, first: str) -> str:
    """The words to the end of the clause, or the first alone if a sentence goes on, or nothing if it is all one."""
    clause = compiled(r"[^\W\d_]{1,64}(?: [^\W\d_]{1,64}){0,11}").match(text, start)
    if not clause or first.endswith(".") or " " not in clause[0]:
        return first if _is_lone_noun(text, start) or is_random(first) else ""
    _, *others = clause[0].lower().split()
    if first.islower() and first.isascii() and len(others) >= 2 and not set(others) & set(words("prose")):
        return clause[0]
    return first if others[0] in ("and", "for", "then", "please", "user", "username", "but") or is_random(first) else ""


def _is_lone_noun(text: str, start: int) -> bool:
    """A word that ends its clause, and does not describe a state as "compromised" or "temporary" do."""
    word = compiled(r"[^\W\d_]++(?! [a-z>])").match(text, start)
    return word is not None and not re.search(
        r"[a-z]{4}(?:ed|ing|ble|ly|ial|ary|ive|ure|ant|ent|ous|tion)$", word[0][-12:]
    )


def _is_about_passwords(value: str) -> bool:
    """A length, a link, a path, or a sentence such as a form's message."""
    said = value.lower().split()
    is_plain = not re.search("[A-Za-z][0-9]|[0-9][A-Za-z]", value)
    is_sentence = len(said) > 1 and is_plain and sum(word in words("prose") for word in said) >= 2
    return (
        is_sentence
        or not said
        or bool(re.match(r"[0-9]{1,2}[~-][0-9]{1,3}$|https?://|[~.]?/\w+/|[가-힣ぁ-鿿 ]+$", value))
    )


def _authorization(text: str, start: int, limit: int) -> tuple[list[Found], int]:
    scheme = compiled(SCHEME).match(text, start, limit)
    start = scheme.end() if scheme else start
    if compiled(r"""\w{1,30}=[^=\s"']""").match(text, start, limit) or compiled(r'\w{1,30}="\w').match(text, start):
        return _parameters(text, start, limit)
    token = compiled(TOKEN).match(text, start, limit)
    if not token:
        return [], start
    has_scheme = bool(scheme) and not is_placeholder(token[0]) and token[0].lower() not in words("prose")
    has_scheme = has_scheme and (not token[0].rstrip(".").isalpha() or _is_lone_noun(text, start))
    is_secret = len(token[0]) >= 6 and "://" not in token[0] and (has_scheme or is_random(token[0]))
    return [Found(*token.span())] if is_secret else [], token.end()


def _cookies(text: str, start: int, limit: int) -> tuple[list[Found], int]:
    if text.startswith("{", start):
        return _parameters(text, start + 1, limit, MEMBER)
    if (bare := compiled(r"[\w%.-]{16,}+(?!=)").match(text, start, limit)) and is_random(bare[0]):
        return [Found(*bare.span())], bare.end()
    return _parameters(text, start, limit)


def _parameters(text: str, start: int, limit: int, pattern: str = PARAMETER) -> tuple[list[Found], int]:
    """The values in a list of names and values, but for short or plain ones such as theme=dark."""
    found = []
    while parameter := compiled(pattern).match(text, start, limit):
        name, value, start = parameter[1].lower(), parameter[parameter.lastindex or 0], parameter.end()
        is_secret = len(value) >= 8 or re.search("sess|sid|auth|token", name) or is_random(value)
        if len(value) >= 4 and is_secret and name not in COOKIE_ATTRIBUTES and not is_placeholder(value):
            found.append(Found(*parameter.span(parameter.lastindex or 0)))
    return found, start
