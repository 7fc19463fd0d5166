"""Finds email and IP addresses."""

import re
from collections.abc import Iterator

from rag_quality.ingest.privacy.escapes import escaped_or_not
from rag_quality.ingest.privacy.finding import Found, any_word, compiled, lowered, words
from rag_quality.stand_ins import JSON_ESCAPE, KEY_IN_LETTERS

SPELLED_AT = r" ?[\[(]at[\])] ?"
AT_SIGNS = {"@": "@", "＠": "＠", "%40": "%40", "[at]": SPELLED_AT, "(at)": SPELLED_AT}
DOT = r"(?:\.| ?[\[(]dot[\])] ?)"
DOMAIN = rf"[\w-]{{1,63}}+(?:{DOT}[A-Za-z0-9À-ɏͰ-ӿ-]{{1,63}}+){{0,8}}{DOT}(?:[A-Za-z]{{2,24}}|[Ͱ-ӿ]{{2,8}}|한국|中国)"
# Matched backwards. Scripts without spaces are not mixed with others, as the sentence runs into the address.
LOCAL_PART = r"[A-Za-z0-9À-ɏͰ-ӿ._%+-]{1,64}|[^\W\dA-Za-z_]{1,20}"
IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
HEXTET = "[0-9A-Fa-f]{1,4}"
# Enough of an address to tell it from a time of day, a slice or a path in C++.
IPV6_SIGN = f"(?:[0-9A-Fa-f]{{4}}(?::{HEXTET})*::[0-9A-Fa-f]|[0-9A-Fa-f]{{4}}(?::{HEXTET}){{7}})"
WHOLE_IPV4 = rf"(?<![0-9A-Za-z.]){IPV4}(?![0-9A-Za-z]|\.[0-9])"
WHOLE_IPV6 = rf"(?<![0-9A-Za-z])[0-9A-Fa-f]{{4}}(?::(?:{HEXTET})?){{1,6}}:{HEXTET}(?![0-9A-Za-z])"
# Python finds a pattern far sooner if it starts with a fixed character.
IPV4_HINT, IPV6_HINT = r"\.[0-9]{1,3}\.[0-9]{1,3}\.", r":(?::|\w{1,4}:\w{1,4}:)"


def suspect_pattern() -> str:
    email = r"[^ \n]" + escaped_or_not("(?:@|＠|%40)") + r"|[\[(]at[\])]"
    return rf"{email}|(?:^|[^0-9A-Za-z.]|{JSON_ESCAPE}){IPV4}|{IPV6_SIGN}"


def emails(text: str) -> Iterator[Found]:
    done = 0
    signs = "|".join(pattern for sign, pattern in AT_SIGNS.items() if sign in text)
    for at in compiled(f"(?:{signs})(?=({DOMAIN}))").finditer(text) if signs else ():
        backwards = compiled(LOCAL_PART).match(text[max(at.start() - 64, done) : at.start()][::-1])
        local, domain = backwards[0][::-1].lstrip("._%+-") if backwards else "", at[1]
        if domain.startswith("masked.invalid"):
            done = at.end() + len("masked.invalid")
        elif (
            local and local != "git" and not re.search(KEY_IN_LETTERS + "$", local) and not _is_file_or_version(domain)
        ):
            done = at.end(1)
            yield Found(at.start() - len(local), done, "email")


def _is_file_or_version(domain: str) -> bool:
    return domain.rpartition(".")[2].lower() in words("file_extension") or bool(re.match(r"[0-9]+\.[0-9]+\.", domain))


def ip_addresses(text: str) -> Iterator[Found]:
    for match in compiled(WHOLE_IPV6).finditer(text) if re.search(IPV6_HINT, text) else ():
        if re.match(IPV6_SIGN, match[0]) and re.search("[0-9]", match[0]) and _is_a_host(match[0]):
            yield Found(*match.span(), "ip_address")
    for match in compiled(WHOLE_IPV4).finditer(text) if re.search(IPV4_HINT, text) else ():
        if not _is_version(text, match) and _is_a_host(match[0]):
            yield Found(*match.span(), "ip_address")


def _is_version(text: str, match: re.Match[str]) -> bool:
    before = lowered(text[max(match.start() - 24, 0) : match.start()])
    named = compiled(rf"(?:(?<![a-z]){any_word('version')}(?:\W|is|to|from){{0,6}}|==|§ ?|(?<![/a-z])[a-z]+/)\Z")
    is_short = len(match[0]) == 7 and not re.search(r"(?<![a-z])(?:ip|dns|host|address|server|ping)(?![a-z])", before)
    return is_short or bool(named.search(before))


def _is_a_host(value: str) -> bool:
    """Loopback, a netmask or a whole network says nothing of anyone."""
    import ipaddress

    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_multicast or address.is_reserved or re.match(r"0\.|.*\.0$", value))
