"""The TLS that a URL asks for, in the words of any driver. Where two parameters disagree, the stricter one holds."""

import json
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from msgspec import Struct

from rag_quality.errors import SourceError
from rag_quality.sources.databases.address import Address, plain


class Mode(IntEnum):
    """Named as in libpq, the weakest first."""

    DISABLE = 1
    ALLOW = 2
    PREFER = 3
    REQUIRE = 4
    VERIFY_CA = 5
    VERIFY_FULL = 6


YES, NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
MODE_WORDS: dict[str, Mode | None] = {
    **dict.fromkeys(("disable", "disabled", "none", *NO), Mode.DISABLE),
    "allow": Mode.ALLOW,
    **dict.fromkeys(("prefer", "preferred"), Mode.PREFER),
    **dict.fromkeys(("require", "required", "noverify", "skipverify", "trust"), Mode.REQUIRE),
    "verifyca": Mode.VERIFY_CA,
    **dict.fromkeys(("verifyfull", "verifyidentity"), Mode.VERIFY_FULL),
    **dict.fromkeys(YES, None),  # it does not say how much to verify: see `_mode`
}


def _switch(on: Mode | None, off: Mode | None = None) -> dict[str, Mode | None]:
    return dict.fromkeys(YES, on) | dict.fromkeys(NO, off)


# For each parameter, the least that each of its values asks for.
DEMANDS: dict[str, dict[str, Mode | None]] = {
    "sslmode": MODE_WORDS,
    "ssl": MODE_WORDS,  # asyncpg and Node.js
    "tls": MODE_WORDS,  # Go
    "sslaccept": {"strict": Mode.VERIFY_FULL, "acceptinvalidcerts": None},  # Prisma
    # JDBC
    "usessl": _switch(Mode.REQUIRE, Mode.DISABLE),
    "requiressl": _switch(Mode.REQUIRE),
    "verifyservercertificate": _switch(Mode.VERIFY_CA),
    "sslfactory": {
        "org.postgresql.ssl.nonvalidatingfactory": Mode.REQUIRE,
        "org.postgresql.ssl.defaultjavasslfactory": None,
    },
    # PyMySQL, and MariaDB's client
    "ssldisabled": _switch(Mode.DISABLE),
    "sslverifycert": _switch(Mode.VERIFY_CA),
    "sslverifyidentity": _switch(Mode.VERIFY_FULL),
    "sslcheckhostname": _switch(Mode.VERIFY_FULL, Mode.REQUIRE),
    "sslverifyservercert": _switch(Mode.VERIFY_FULL),
}
CA_FILES, KEY_PASSWORDS = ("sslrootcert", "sslca"), ("sslpassword", "sslkeypassword")
TLS_PARAMETERS = {*DEMANDS, *CA_FILES, *KEY_PASSWORDS, "sslcert", "sslkey"}


class Tls(Struct, frozen=True):
    mode: Mode | None  # None: the driver's default
    ca: str | None
    certificate: str | None  # the client's
    key: str | None
    key_password: str | None


def requested_tls(address: Address, *, has_key_elsewhere: bool = False) -> Tls:
    ca, certificate, key = address.value(*CA_FILES), address.value("sslcert"), address.value("sslkey")
    accepts = address.value("sslaccept")
    # To Prisma, `sslcert` is the server's CA. To others it is the client's certificate, which comes with a key.
    is_prismas = certificate and certificate in address.url.normalized_query.get("sslcert", ())
    if certificate and is_prismas and not ca and not key and (accepts or not has_key_elsewhere):
        ca = _prisma_file(certificate) if accepts != "accept_invalid_certs" else None
        certificate = None
    return Tls(_mode(address, ca), ca, certificate, key, address.value(*KEY_PASSWORDS))


def _mode(address: Address, ca: str | None) -> Mode | None:
    demands = [_demand(key, value) for key, value in address.parameters if plain(key) in DEMANDS]
    mode = max(filter(None, demands), default=None)
    # The drivers that take these verify everything, unless they are told how much.
    is_switched_on = (
        any(value.lower() in YES for value in address.values("sslmode", "ssl", "tls"))
        or any(key in address.url.query for key in ("ssl_ca", "ssl_capath"))
        or ca == "system"
    )
    if is_switched_on and (not mode or mode < Mode.REQUIRE):
        return Mode.VERIFY_FULL
    if (ca or address.value("sslcapath")) and mode in (None, Mode.REQUIRE):
        return Mode.VERIFY_CA
    return mode


def _demand(key: str, value: str) -> Mode | None:
    words = DEMANDS[plain(key)]
    if plain(value) in words:
        return words[plain(value)]
    with suppress(ValueError):  # Node.js takes its TLS options as JSON
        options = json.loads(value)
        if plain(key) == "ssl" and isinstance(options, dict) and options.keys() <= {"rejectUnauthorized"}:
            return Mode.REQUIRE if options.get("rejectUnauthorized") is False else Mode.VERIFY_FULL
    # The value is not shown, as one in JSON may hold a private key.
    raise SourceError(
        f"the database URL has a value of {key} that is not known here; "
        "set sslmode to disable, prefer, require, verify-ca or verify-full in its place"
    )


def _prisma_file(name: str) -> str:
    """Prisma's paths start from its own folder."""
    beside_schema = Path("prisma", name)
    return str(beside_schema) if beside_schema.is_file() and not Path(name).is_file() else name
