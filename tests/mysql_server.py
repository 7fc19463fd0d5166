"""A throw-away MariaDB on loopback."""

import getpass
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import pymysql

from tests.postgres_server import free_port


@contextmanager
def mariadb(program, certificates=None):
    """Yields a URL, and a connection to the same database. With certificates, it offers TLS."""
    with tempfile.TemporaryDirectory() as folder:
        port, options = free_port(), ["--no-defaults", f"--datadir={folder}", f"--user={getpass.getuser()}"]
        options += [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket", "--skip-grant-tables"]
        if certificates:
            options += [f"--ssl-cert={certificates}/server.pem", f"--ssl-key={certificates}/server.key"]
            options += [f"--ssl-ca={certificates}/ca.pem"]
        with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL) as server:
            try:
                connection = _connect_when_up(port)
                connection.query("create database app character set utf8mb4")
                connection.select_db("app")
                yield f"mysql://tester@127.0.0.1:{port}/app", connection
            finally:
                server.kill()


def _connect_when_up(port):
    for _ in range(300):
        with suppress(pymysql.OperationalError):
            return pymysql.connect(host="127.0.0.1", port=port, autocommit=True)
        time.sleep(0.1)
    raise TimeoutError("MariaDB did not start")
