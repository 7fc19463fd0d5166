"""Ctrl-C ends a read that would otherwise wait for ever, and leaves nothing behind."""

import os
import select
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.rows import COMMAND

PATIENCE = 60  # only so that a failure does not hang the tests
ROWS, TEXT = 20_000, "repeat('why? ', 200)"


def wait_until(condition):
    for _ in range(PATIENCE * 20):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never came to that")


def assert_ends_at_signal(url, is_stalled, number=signal.SIGINT):
    (temporary := Path("temporary").absolute()).mkdir()
    environment = os.environ | {"TMPDIR": str(temporary), "PGCONNECT_TIMEOUT": "0"}
    with subprocess.Popen([COMMAND, "report", url], env=environment, stderr=subprocess.PIPE, text=True) as command:
        try:
            wait_until(lambda: is_stalled() or command.poll() is not None)
            command.send_signal(number)
            _, errors = command.communicate(timeout=PATIENCE)
        finally:
            command.kill()
    assert command.returncode in (130, 128 + number) and "Traceback" not in errors, errors
    assert not list(temporary.iterdir())


@contextmanager
def falling_silent(url, after_bytes):
    """A relay to the server that stops passing on its answers. Yields its URL, and whether it has stopped."""
    port, silent, done = urlsplit(url).port, threading.Event(), threading.Event()

    class Relay(BaseRequestHandler):
        def handle(self):
            client, left = self.request, after_bytes
            with socket.create_connection(("127.0.0.1", port)) as server:
                while left > 0:
                    source = select.select([client, server], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    (client if source is server else server).sendall(data)
                    left -= len(data) if source is server else 0
                done.wait(1)  # for the reader to use up what it has, so that it is more likely caught waiting
                silent.set()
                done.wait()

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        try:
            yield url.replace(f":{port}/", f":{relay.server_address[1]}/"), silent.is_set
        finally:
            done.set()
            relay.shutdown()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_locked_postgres_table(postgres, number):
    def is_waiting():
        return postgres.execute("select from pg_locks where not granted").rowcount > 0

    with psycopg.connect(postgres.url) as migration:
        migration.execute("lock table rag_traces")
        assert_ends_at_signal(postgres.url, is_waiting, number)
        wait_until(lambda: not is_waiting())


def test_a_locked_mysql_table(mysql):
    url, connection = mysql
    waiting = "select id from information_schema.processlist where state like 'Waiting for table%'"
    connection.query("lock tables turns write")
    try:
        assert_ends_at_signal(url, lambda: connection.query(waiting))
    finally:
        connection.query("unlock tables")


@pytest.fixture(params=["postgres", "mysql"])
def large_table(request):
    """The URL of a database with 20 MB of turns."""
    server = request.getfixturevalue(request.param)
    select_rows = f"select seq as id, {TEXT} as question, now() as created_at"
    if request.param == "postgres":
        server.execute("drop table rag_traces")
        server.execute(f"create table turns as {select_rows} from generate_series(1, {ROWS}) as seq")
        return server.url
    url, connection = server
    connection.query("create database if not exists large")
    connection.query(f"create table if not exists large.turns as {select_rows} from seq_1_to_{ROWS}")
    return url.removesuffix("app") + "large"


@pytest.mark.parametrize("after_bytes", [0, 900_000, 5_000_000, 13_500_000])
def test_a_server_that_stops_answering(large_table, after_bytes):
    """At once, in the first batch, and in later ones, for which DuckDB's threads take turns to wait."""
    with falling_silent(large_table, after_bytes) as (url, is_silent):
        assert_ends_at_signal(url, is_silent)
