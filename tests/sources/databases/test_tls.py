"""Each way to ask for TLS, against servers that fall short of it in one way each."""

import re
import shutil
from pathlib import Path

import pytest

from rag_quality.errors import SourceError
from rag_quality.sources.opening import table_of
from tests.postgres_server import PASSWORD, PostgresServer, find_programs
from tests.sources.databases.conftest import mysql_with_a_turn

# The servers that each level accepts.
ANY = ["sound", "wrong name", "unknown CA", "no TLS"]
ENCRYPTED, SIGNED, VERIFIED = ANY[:3], ANY[:2], ANY[:1]


@pytest.fixture(scope="module")
def postgres_urls(postgres_server, certificates):
    with (
        PostgresServer(find_programs(), certificates) as server,
        server.new_database() as secure,
        postgres_server.new_database() as plain,
    ):
        secure.execute("create role client login superuser")
        yield secure.url, plain.url


@pytest.fixture(scope="module")
def secure_mysql(certificates):
    with mysql_with_a_turn(certificates) as server:
        yield server


@pytest.fixture
def mysql_urls(secure_mysql, mysql):
    return secure_mysql[0], mysql[0]


@pytest.fixture
def accepted(certificates, monkeypatch):
    """Without `{ca}` in the query, the CA is among the system's."""

    def servers(urls, query):
        secure, plain = urls
        found = []
        for name, url in zip(ANY, [secure, secure.replace("127.0.0.1", "localhost"), secure, plain], strict=True):
            ca = certificates / ("other.pem" if name == "unknown CA" else "ca.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "other.pem" if "{ca}" in query else ca))
            try:
                table_of(f"{url}?{query.replace('{ca}', str(ca))}", None)
            except SourceError as error:
                assert re.search("SSL|certificate|no encryption", str(error))
            else:
                found.append(name)
        return found

    return servers


@pytest.mark.parametrize(
    ("query", "servers"),
    [
        ("", ANY),
        ("ssl=disable", ["no TLS"]),
        ("sslmode=require", ENCRYPTED),
        ("ssl=require", ENCRYPTED),
        ("sslmode=no-verify&ssl=true", ENCRYPTED),
        ("ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", ENCRYPTED),
        ("sslmode=require&sslmode=prefer&ssl=disable", ENCRYPTED),
        ("sslmode=require&sslaccept=accept_invalid_certs&sslcert={ca}", ENCRYPTED),
        ("ssl=require&sslrootcert={ca}", SIGNED),
        ("ssl=verify-ca&sslrootcert={ca}", SIGNED),
        ("sslcert={ca}", SIGNED),
        ("ssl=verify-full&sslrootcert={ca}", VERIFIED),
        ("sslmode=require&sslaccept=strict&sslcert={ca}", VERIFIED),
        ("sslmode=verify-full", VERIFIED),
        ("sslrootcert=system", VERIFIED),
        ("ssl=true", VERIFIED),
    ],
)
def test_postgres(accepted, postgres_urls, query, servers):
    assert accepted(postgres_urls, query) == servers


@pytest.mark.parametrize(
    ("query", "servers"),
    [
        ("", ANY),
        ("ssl-mode=PREFERRED", ANY),
        ("ssl-mode=REQUIRED", ENCRYPTED),
        ("sslmode=require", ENCRYPTED),
        ("tls=skip-verify", ENCRYPTED),
        ("useSSL=true&requireSSL=true&verifyServerCertificate=false", ENCRYPTED),
        ("sslaccept=accept_invalid_certs", ENCRYPTED),
        ('ssl={"rejectUnauthorized":false}', ENCRYPTED),
        ("ssl-mode=VERIFY_CA&ssl-ca={ca}", SIGNED),
        ("ssl-ca={ca}", SIGNED),
        ("ssl_ca={ca}&ssl_check_hostname=false", SIGNED),
        ("ssl_verify_cert=true", SIGNED),
        ("sslMode=VERIFY_IDENTITY", VERIFIED),
        ("ssl_ca={ca}", VERIFIED),
        ("ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=true", VERIFIED),
        ("sslaccept=strict&sslcert={ca}", VERIFIED),
        ('ssl={"rejectUnauthorized":true}', VERIFIED),
        ("ssl=true", VERIFIED),
    ],
)
def test_mysql(accepted, mysql_urls, query, servers):
    assert accepted(mysql_urls, query) == servers


@pytest.mark.parametrize(("mode", "handshakes"), [("DISABLED", 0), ("PREFERRED", 1), ("REQUIRED", 1)])
def test_mysql_itself_sees_the_handshake(secure_mysql, mode, handshakes):
    url, connection = secure_mysql

    def count():
        with connection.cursor() as cursor:
            cursor.execute("show global status like 'Ssl_finished_accepts'")
            return int(cursor.fetchone()[1])

    before = count()
    table_of(f"{url}?ssl-mode={mode}", None)
    assert count() - before == handshakes


def test_a_ca_in_the_url_does_not_weaken_the_mode_in_the_environment(accepted, postgres_urls, monkeypatch):
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    assert accepted(postgres_urls, "sslrootcert={ca}") == VERIFIED


def test_a_clients_certificate(postgres_urls, mysql_urls, certificates):
    files = f"sslcert={certificates}/client.pem&sslkey={certificates}/client.key"
    as_client = postgres_urls[0].replace(f"tester:{PASSWORD}", "client")
    assert table_of(f"{as_client}?ssl=require&{files}", None) == "rag_traces"
    with pytest.raises(SourceError, match="client certificate"):
        table_of(f"{as_client}?ssl=require", None)
    assert table_of(f"{mysql_urls[0]}?{files}", None) == "turns"


def test_prismas_ca_is_found_beside_its_schema(postgres_urls, certificates):
    Path("prisma").mkdir()
    shutil.copy(certificates / "ca.pem", "prisma")
    assert table_of(f"{postgres_urls[0]}?sslaccept=strict&sslcert=ca.pem", None) == "rag_traces"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("ssl=true", "sslrootcert=FILE"),
        ("ssl=require&sslrootcert=missing.pem", "missing.pem"),
        ("ssl-mode=REQUIRD", "value of ssl-mode"),
        ("ssl", "certificate"),
        ("pgbouncer=true?sslmode=require", "joined with &"),
        ("slmode=require", "meant to be sslmode"),
        ("enabledTLSProtocols=TLSv1.3", "enabledTLSProtocols"),
        ("sslidentity=client.p12", "PKCS #12"),
    ],
)
def test_tls_that_cannot_be_given_is_an_error(cli, postgres_urls, mysql_urls, query, cause):
    for secure, _ in (postgres_urls, mysql_urls):
        assert cli("report", f"{secure}?{query}").fails_with(cause)
