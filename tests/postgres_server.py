"""A throw-away PostgreSQL on loopback, holding the table as WelfareAI creates it."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

PASSWORD = "s3cr3t-pa55"
TABLE = """
create table rag_traces (
    id uuid primary key, session_id uuid not null, user_id varchar not null, question text not null, answer text,
    status varchar(16) not null, route_type varchar(32), model varchar(120), "toolNames" text[] not null default '{}',
    events jsonb not null default '[]', graph jsonb not null default '{"nodes":[],"edges":[]}', summary text,
    error text, started_at timestamptz not null, finished_at timestamptz, duration_ms integer,
    created_at timestamp not null default now(), updated_at timestamp not null default now()
)
"""


def find_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Database:
    def __init__(self, url, connection, programs):
        self.url, self.execute, self._connection, self._programs = url, connection.execute, connection, programs

    def load(self, path):
        self.execute("create temp table lines (line jsonb)")
        with self._connection.cursor().copy("copy lines from stdin") as copy, Path(path).open(encoding="utf-8") as file:
            for line in file:
                copy.write_row([line])
        self.execute(
            "insert into rag_traces select row.* from lines, jsonb_populate_record(null::rag_traces, line) row"
        )
        self.execute("drop table lines")

    def psql(self, command):
        subprocess.run([self._programs / "psql", self.url, "--quiet", "--no-psqlrc", "-c", command], check=True)


class PostgresServer:
    def __init__(self, programs, certificates=None):
        """With certificates, it takes only TLS, and knows the role `client` by its certificate."""
        self._programs, self._port, self._certificates = programs, free_port(), certificates
        self._folder = Path(tempfile.mkdtemp(prefix="rag-quality-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb",
            "-D",
            "data",
            "-U",
            "tester",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "--locale",
            "C",
            "--no-sync",
        )
        options = (
            f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c timezone=UTC"
        )
        if self._certificates:
            options += self._insist_on_tls()
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options, "--wait")
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
        shutil.rmtree(self._folder)

    @contextmanager
    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as admin:
            admin.execute(f"create database {name}")
        with psycopg.connect(self._url(name), autocommit=True) as connection:
            connection.execute(TABLE)
            yield Database(self._url(name), connection, self._programs)

    def _insist_on_tls(self):
        for name in ("ca.pem", "server.pem", "server.key"):
            copy = shutil.copy(self._certificates / name, self._folder / "data")
            if self._user:
                shutil.chown(copy, self._user)
        rules = "hostssl all client 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
        (self._folder / "data/pg_hba.conf").write_text(rules)
        return " -c ssl=on -c ssl_ca_file=ca.pem -c ssl_cert_file=server.pem -c ssl_key_file=server.key"

    def _url(self, database):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self._port}/{database}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
