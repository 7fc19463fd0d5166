"""MySQL and MariaDB, through PyMySQL."""

import ssl
from contextlib import suppress
from typing import Any

import sqlalchemy

from rag_quality.errors import SourceError
from rag_quality.sources.databases.address import Address, plain
from rag_quality.sources.databases.others import AnyDatabase, connect
from rag_quality.sources.databases.tls import TLS_PARAMETERS, Mode, Tls, requested_tls
from rag_quality.sqltext import query

# Before it, PyMySQL goes on in plain text when a server offers no TLS, whatever it was asked for.
INSISTS_ON_TLS = (1, 2)
PYMYSQL_KEYWORDS = """
    host port user password database unix_socket bind_address read_default_file read_default_group
    connect_timeout read_timeout write_timeout init_command sql_mode program_name
"""
KEYWORDS = {plain(keyword): keyword for keyword in PYMYSQL_KEYWORDS.split()} | {
    "socket": "unix_socket",
    "socketpath": "unix_socket",
    "passwd": "password",
    "db": "database",
}
NUMBERS = ("port", "connect_timeout", "read_timeout", "write_timeout")


class MySQL(AnyDatabase):
    def _connect(self, address: Address) -> sqlalchemy.Connection:
        arguments = _arguments(address)
        *first, last = [{"host": host.name, "port": host.port} | arguments for host in address.hosts]
        for server in first:
            with suppress(sqlalchemy.exc.OperationalError):
                return _in_snapshot(server)
        return _in_snapshot(last)

    def all_columns(self) -> list[tuple[Any, ...]]:
        return self.fetch(query("sources/mysql_tables"))

    def value(self, column: str) -> str:
        """A TIMESTAMP is an instant, which this session shows in UTC. A DATETIME has no zone."""
        is_instant = isinstance(self._types[column], sqlalchemy.TIMESTAMP)
        return f"concat({self.quote(column)}, '+00:00')" if is_instant else self.quote(column)

    def checksum(self, columns: list[str]) -> str:
        return f"sum(crc32(concat_ws('/', {', '.join(map(self.quote, columns))})))"

    def time(self, column: str) -> str | None:
        return self.quote(column) if isinstance(self._types[column], sqlalchemy.DateTime) else None


def _in_snapshot(arguments: dict[str, Any]) -> sqlalchemy.Connection:
    connection = connect(sqlalchemy.URL.create("mysql+pymysql"), arguments)
    for statement in ("set time_zone = '+00:00'", "start transaction with consistent snapshot, read only"):
        connection.exec_driver_sql(statement)
    return connection


def _arguments(address: Address) -> dict[str, Any]:
    """For PyMySQL, but for the host."""
    try:
        import pymysql
    except ImportError:
        raise SourceError("MySQL and MariaDB need a driver: install rag-quality with its `mysql` extra") from None
    address.check_unused({*KEYWORDS, *TLS_PARAMETERS, "sslcapath", "sslcipher", "schema"})
    url = address.url
    given: dict[str, Any] = {"user": url.username, "password": url.password, "database": url.database}
    given |= {KEYWORDS[plain(key)]: value for key, value in address.parameters if plain(key) in KEYWORDS}
    for name in given.keys() & NUMBERS:
        if not given[name].isdecimal():
            raise SourceError(f"{name} in the database URL is not a whole number")
        given[name] = int(given[name])
    given["password"] = (given["password"] or "").encode()  # PyMySQL would make it Latin-1
    given["unix_socket"] = given.get("unix_socket", "").strip("()")  # as Prisma may write it

    tls = requested_tls(address)
    implies_tls = tls.certificate or address.values("sslaccept", "sslcipher")
    mode = tls.mode or (Mode.REQUIRE if implies_tls else Mode.PREFER)
    if mode >= Mode.REQUIRE:
        if pymysql.VERSION < INSISTS_ON_TLS:
            raise SourceError("this PyMySQL cannot insist on TLS: install rag-quality with its `mysql` extra")
        given["ssl"] = _context(address, tls, mode)
    given |= {"ssl_disabled": mode == Mode.DISABLE, "charset": "utf8mb4"}
    return {name: value for name, value in given.items() if value}


def _context(address: Address, tls: Tls, mode: Mode) -> ssl.SSLContext:
    ca = None if tls.ca == "system" else tls.ca
    try:
        context = ssl.create_default_context(cafile=ca, capath=address.value("sslcapath"))
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key, tls.key_password or "")  # None would prompt for it
    except OSError as error:
        files = ", ".join(filter(None, (ca, tls.certificate, tls.key)))
        raise SourceError(f"cannot load the TLS files that the database URL names ({files}): {error}") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default refuses the certificates that MySQL makes
    context.check_hostname = mode == Mode.VERIFY_FULL
    context.verify_mode = ssl.CERT_REQUIRED if mode >= Mode.VERIFY_CA else ssl.CERT_NONE
    if ciphers := address.value("sslcipher"):
        context.set_ciphers(ciphers)
    return context
