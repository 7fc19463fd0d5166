"""A database's URL, as applications in any language write it, which can be spoken of without its password."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import quote, unquote

from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from rag_quality.errors import SourceError, without_passwords

BACKENDS = {"postgres": "postgresql", "pgsql": "postgresql", "postgis": "postgresql", "mysql2": "mysql"}
MALFORMED = "the database URL is not of the form postgresql://user:password@host:5432/name"
HIGHEST_PORT = 65535
HOST = r"(?:\[[^\]]+\]|[^:,/?@\[]*)(?::\d*)?"
PARTS = re.compile(
    rf"""(?:jdbc:)?(?P<scheme>[\w+]+)://
    (?:(?={HOST}(?:,{HOST})*(?:/[^?@]*)?\?[\w.-]+=)  # no login, though a parameter may hold an @
      |(?P<login>[^:/]*(?::[^@]*)?@)?)
    (?P<hosts>[^/?]*)(?P<rest>.*)""",
    re.VERBOSE | re.DOTALL,
)
ABOUT_TLS = re.compile("ssl|tls|cert|verify|encrypt|secure|truststore")
SECRET = re.compile("pass|pwd|secret|token", re.IGNORECASE)


class Host(NamedTuple):
    name: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """A socket's folder, or an IPv6 address without brackets, has colons but no port."""
        found = re.fullmatch(r"\[(.+)\](?::(\d*))?|([^:]*):(\d*)", text)
        if not found:
            return cls(text, None)
        port = found[2] or found[4]
        return cls(found[1] or found[3], int(port) if port else None)


class Address:
    def __init__(self, text: str) -> None:
        if not (parts := PARTS.fullmatch(text.strip())):
            raise SourceError(MALFORMED)
        if parts["hosts"] and "@" in parts["hosts"] + parts["rest"].partition("=")[0]:
            raise SourceError("the database URL has more than one '@'; write one in a password as %40")
        hosts = parts["hosts"].split(",")
        if not all(re.fullmatch(HOST, host) for host in hosts):
            raise SourceError(MALFORMED)
        path, _, query = parts["rest"].partition("?")
        try:  # SQLAlchemy knows of only one host, and would take an @ in the query for the end of a password
            url = make_url(f"{parts['scheme']}://{parts['login'] or ''}{hosts[0]}{path}")
        except (ArgumentError, ValueError):
            raise SourceError(MALFORMED) from None
        query = re.sub(r"(?<![^&])ssl(?![^&])", "ssl=true", query)  # to JDBC, the name alone turns it on
        self.url = url = url.update_query_string(query, append=True)
        self.hosts = [Host(unquote(name), port) for name, port in map(Host.parse, hosts)]
        if any((host.port or 0) > HIGHEST_PORT for host in self.hosts):
            raise SourceError(MALFORMED)
        self.backend = BACKENDS.get(url.get_backend_name(), url.get_backend_name())
        self.parameters = [(key, value) for key, values in url.normalized_query.items() for value in values]

    @property
    def safe(self) -> str:
        """It names the source in the store, so it has the schema, by which two sources may differ."""
        url = self.url
        schema = self.value("schema", "currentschema", "searchpath") if self.backend == "postgresql" else None
        query = {"schema": schema} if schema else {}
        return URL.create(self.backend, url.username, None, url.host, url.port, url.database, query).render_as_string()

    def values(self, *names: str) -> list[str]:
        """Those of the parameters with these plain names."""
        return [value for key, value in self.parameters if plain(key) in names]

    def value(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    def check_unused(self, used: Collection[str]) -> None:
        """Most parameters tune the application's own driver or pool. One that may ask for TLS or a schema cannot."""
        for key, value in self.parameters:
            name = plain(key)
            if re.search(r"[?;](ssl|tls|usessl|requiressl|schema)\w*=", plain(value)):
                raise SourceError("the database URL has parameters that are not joined with &")
            if name in used:
                continue
            if name == "sslidentity":
                raise SourceError(
                    f"the database URL has {key}, but a PKCS #12 file cannot be used. Split it with "
                    "`openssl pkcs12`, and name the parts with sslcert and sslkey, and the CA with sslrootcert"
                )
            if ABOUT_TLS.search(name):
                raise SourceError(f"the database URL has {key}, which is not known here; ask for TLS with sslmode")
            if meant := get_close_matches(name, ["sslmode", "schema"], cutoff=0.8):
                raise SourceError(f"the database URL has {key}; is that meant to be {meant[0]}?")

    def scrub(self, message: str) -> str:
        in_query = [value for key, value in self.parameters if SECRET.search(key)]
        secrets = filter(None, (self.url.password, *in_query))
        return without_passwords(message, [form for secret in secrets for form in (secret, quote(secret, safe=""))])


def plain(word: str) -> str:
    """`ssl-mode`, `ssl_mode` and `sslMode` are one name."""
    return re.sub("[-_]", "", word).lower()
