import os
import shutil
from contextlib import contextmanager

import pytest

from tests.certificates import make_certificates
from tests.conftest import needs
from tests.mysql_server import mariadb


def server_program(name):
    return needs(name, shutil.which(name) or shutil.which(f"/usr/sbin/{name}"))


@pytest.fixture(autouse=True)
def without_libpq_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    needs("openssl")
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@contextmanager
def mysql_with_a_turn(certificates=None):
    with mariadb(server_program("mariadbd"), certificates) as (url, connection):
        connection.query("create table turns (id int, question text, created_at datetime)")
        connection.query("insert into turns values (1, 'why?', '2026-11-02 10:00')")
        connection.query("create table users (id int, created_at datetime)")
        yield url, connection


@pytest.fixture(scope="session")
def mysql():
    with mysql_with_a_turn() as server:
        yield server


@pytest.fixture
def finished(report):
    return lambda *arguments: report(*arguments)["turns"]["finished"]
