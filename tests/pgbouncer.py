"""A throw-away PgBouncer in transaction mode, as Supabase and others put in front of PostgreSQL."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.postgres_server import PASSWORD, free_port


@contextmanager
def pooled(program, url):
    """Yields the database's URL by way of the pooler, whose clients all share one connection."""
    server, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"tester" "{PASSWORD}"\n')
        Path(folder, "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
            "query_wait_timeout = 30\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([program, "pooler.ini"], cwd=folder, user=user, stderr=subprocess.PIPE) as pooler:
            try:
                assert any(b"process up" in line for line in pooler.stderr), "PgBouncer did not start"
                yield url.replace(f":{server.port}/", f":{port}/")
            finally:
                pooler.kill()
