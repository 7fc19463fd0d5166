"""The URLs that applications already have, on real servers."""

from urllib.parse import urlsplit

import psycopg
import pytest

from rag_quality.sources.databases.address import Address
from tests.pgbouncer import pooled
from tests.postgres_server import PASSWORD, free_port
from tests.rows import configure, turn, write
from tests.sources.databases.conftest import server_program


@pytest.fixture
def two_schemas(postgres):
    """Two turns in `public`, and one in `My App`."""
    postgres.load(write([turn(), turn()]))
    postgres.execute('create schema "My App"; create table "My App".rag_traces as select * from rag_traces limit 1')
    return postgres


@pytest.mark.parametrize(
    ("scheme", "query", "turns"),
    [
        ("postgresql", "schema=public&connection_limit=5&pool_timeout=0&socket_timeout=9&statement_cache_size=0", 2),
        ("postgresql", "schema=My%20App&pgbouncer=true&connect_timeout=0&sslaccept=accept_invalid_certs", 1),
        ("postgres", "supa=base-pooler.x&workaround=supabase-pooler.vercel", 2),
        ("postgresql+asyncpg", "ssl=prefer&prepared_statement_cache_size=0", 2),
        ("postgres", "ssl=false&search_path=%22My%20App%22,public&pool_max_conns=4", 1),
        ("jdbc:postgresql", "currentSchema=%22My%20App%22&ApplicationName=shop@work&targetServerType=primary", 1),
        ("postgis", "options=-c%20search_path%3Dpublic", 2),
    ],
)
def test_postgres_parameters(finished, two_schemas, scheme, query, turns):
    assert finished(f"{two_schemas.url.replace('postgresql', scheme, 1)}?{query}") == turns


def test_a_schema_is_never_swapped_for_another(cli, two_schemas):
    assert cli("report", f"{two_schemas.url}?schema=typo").fails_with("schema=typo has no table")
    assert cli("report", f"{two_schemas.url}?shema=public").fails_with("meant to be schema")
    configure('source.table = "rag_traces"')
    assert cli("report", f"{two_schemas.url}?schema=typo").fails_with("has no table rag_traces")


def test_a_pooler_in_transaction_mode_is_left_as_it_was(cli, two_schemas):
    with pooled(server_program("pgbouncer"), two_schemas.url) as url:
        prisma = f"{url}?pgbouncer=true&connection_limit=1&schema=My%20App"
        assert [cli("ingest", source, "--format", "json").json["added"] for source in (prisma, prisma, url)] == [
            1,
            0,
            1,
        ]
        with psycopg.connect(url) as application:
            assert application.execute("delete from rag_traces").rowcount == 2


def test_a_pooler_with_one_connection_serves_a_table_of_events_too(cli, two_schemas):
    two_schemas.execute("create table steps as select id as trace_id, 'retry' as event, started_at from rag_traces")
    configure('source.events.table = "steps"')
    with pooled(server_program("pgbouncer"), two_schemas.url) as url:
        assert cli("ingest", url, "--format", "json").json["added"] == 2


@pytest.mark.parametrize(
    "hosts",
    [
        "127.0.0.1:{down},127.0.0.1:{up}/{name}?target_session_attrs=read-write",
        "[::1]:{down},localhost:{up}/{name}",
        "/{name}?host=127.0.0.1:{down}&host=127.0.0.1:{up}",
        "/{name}?host=127.0.0.1,127.0.0.1&port={down},{up}",
        "%2Fno%2Fsocket,127.0.0.1:{up}/{name}",
    ],
)
def test_the_first_postgres_host_that_answers_is_read(finished, two_schemas, hosts):
    url = urlsplit(two_schemas.url)
    hosts = hosts.format(down=free_port(), up=url.port, name=url.path[1:])
    assert finished(f"postgresql://tester:{PASSWORD}@{hosts}") == 2


@pytest.mark.parametrize(
    ("scheme", "query"),
    [
        ("mysql", "connection_limit=5&pool_timeout=2&connect_timeout=0&schema=public"),
        ("mysql+aiomysql", "charset=utf8&ssl-mode=PREFERRED"),
        ("mysql2", "encoding=utf8mb4&reconnect=true&ssl_mode=disabled"),
        ("jdbc:mariadb", "useSSL=false&verifyServerCertificate=false&serverTimezone=UTC&allowPublicKeyRetrieval=true"),
    ],
)
def test_mysql_parameters(finished, mysql, scheme, query):
    assert finished(f"{mysql[0].replace('mysql', scheme, 1)}?{query}") == 1


def test_mysql_hosts_and_sockets(cli, finished, mysql):
    url, connection = mysql
    assert finished(url.replace("@", f"@127.0.0.1:{free_port()},")) == 1
    with connection.cursor() as cursor:
        cursor.execute("select @@socket")
        assert finished(f"mysql://tester@localhost:{free_port()}/app?socket=({cursor.fetchone()[0]})") == 1
    assert cli("report", f"{url}?connect_timeout=soon").fails_with("connect_timeout", "whole number")


@pytest.mark.parametrize(
    "url",
    [
        "{scheme}://tester:{secret}@127.0.0.1:{port},127.0.0.1:{port}/db",
        "{scheme}://tester:{secret}@127.0.0.1:port,127.0.0.1/db",
        "{scheme}://tester:{secret}@127.0.0.1:99999/db",
        "{scheme}://tester:x@{secret}?y@127.0.0.1:{port}/db",
        "{scheme}://tester:{secret}/x?y#z@127.0.0.1:{port}/db",
        "{scheme}://127.0.0.1:{port}/db?user=tester&password=x@{secret}",
        "{scheme}://tester@127.0.0.1:{port}/db?sslpassword={secret}&sslidentity=client.p12",
        '{scheme}://tester@127.0.0.1:{port}/db?ssl={{"key":"{secret}"}}',
    ],
)
@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_no_password_is_printed(cli, scheme, url):
    outcome = cli("report", url.format(scheme=scheme, secret=PASSWORD, port=free_port()))
    assert outcome.fails_with() and PASSWORD not in outcome.out + outcome.err


def test_a_source_keeps_the_name_by_which_stores_know_it():
    assert Address("postgres+psycopg://me:pw@db:5432/app?sslmode=require").safe == "postgresql://me@db:5432/app"
    assert Address("sqlite:////data/a@b.db").url.database == "/data/a@b.db"
