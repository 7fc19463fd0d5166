"""Turns an application's PostgreSQL URL into libpq's, and into settings for the transaction."""

import os
from pathlib import Path
from urllib.parse import quote, urlencode

from rag_quality.sources.databases.address import Address, Host, plain
from rag_quality.sources.databases.tls import TLS_PARAMETERS, Mode, requested_tls
from rag_quality.sqltext import identifier

# libpq refuses any other parameter. Those that are translated below are left out.
LIBPQ_KEYWORDS = """
    hostaddr port dbname user password passfile service options application_name fallback_application_name
    connect_timeout keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout
    target_session_attrs load_balance_hosts min_protocol_version max_protocol_version
    require_auth channel_binding requirepeer gssencmode krbsrvname gsslib gssdelegation scram_client_key
    scram_server_key oauth_issuer oauth_client_id oauth_client_secret oauth_scope
    sslnegotiation sslcompression sslcertmode sslcrl sslcrldir sslsni sslkeylogfile
    ssl_min_protocol_version ssl_max_protocol_version
"""
KEYWORDS = {plain(keyword): keyword for keyword in LIBPQ_KEYWORDS.split()} | {"database": "dbname"}
SERVER_TYPES = {"primary": "primary", "master": "primary", "secondary": "standby", "prefersecondary": "prefer-standby"}


def libpq_uri(address: Address) -> str:
    address.check_unused({*KEYWORDS, *TLS_PARAMETERS, "schema"})
    url = address.url
    options = {
        "application_name": "rag-quality",
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
        "user": url.username,
        "password": url.password,
        "dbname": url.database,
        "target_session_attrs": SERVER_TYPES.get(plain(address.value("targetservertype") or "")),
        **_hosts(address),
        **{KEYWORDS[plain(key)]: value for key, value in address.parameters if plain(key) in KEYWORDS},
        **_tls(address),
        "client_encoding": "UTF8",
    }
    return "postgresql://?" + urlencode({key: value for key, value in options.items() if value}, quote_via=quote)


def local_settings(address: Address) -> dict[str, str]:
    """They are set in the transaction, as a pooler refuses them at the start, and would share a session's."""
    schema = address.value("schema")
    settings = {
        "search_path": identifier(schema) if schema else address.value("currentschema", "searchpath"),
        "timezone": address.value("timezone"),
    }
    return {name: value for name, value in settings.items() if value}


def names_schema(address: Address) -> bool:
    return "search_path" in local_settings(address) or "search_path" in (address.value("options") or "")


def _hosts(address: Address) -> dict[str, str | None]:
    """SQLAlchemy lists several as `?host=a:5432&host=b:5432`."""
    in_query = [Host.parse(host) for hosts in address.values("host") for host in hosts.split(",")]
    hosts = in_query or address.hosts
    ports = [host.port for host in hosts] if any(host.port for host in hosts) else [address.url.port]
    return {"host": ",".join(host.name for host in hosts), "port": ",".join(str(port or "") for port in ports)}


def _tls(address: Address) -> dict[str, str | None]:
    tls = requested_tls(address, has_key_elsewhere=_libpq_has("PGSSLKEY", "postgresql.key"))
    mode = tls.mode.name.lower().replace("_", "-") if tls.mode else None
    has_service = bool(address.value("service") or os.environ.get("PGSERVICE"))
    only_names_a_ca = tls.mode == Mode.VERIFY_CA and not address.values("sslmode", "ssl", "tls")
    if only_names_a_ca and (has_service or os.environ.get("PGSSLMODE") == "verify-full"):
        mode = None  # the mode is set elsewhere, and may be stricter
    # Other drivers trust the system's authorities if none is named. libpq has to be told to.
    trusts_system = tls.mode == Mode.VERIFY_FULL and not (has_service or _libpq_has("PGSSLROOTCERT", "root.crt"))
    return {
        "sslmode": mode,
        "sslrootcert": tls.ca or ("system" if trusts_system else None),
        "sslcert": tls.certificate,
        "sslkey": tls.key,
        "sslpassword": tls.key_password,
    }


def _libpq_has(variable: str, default_file: str) -> bool:
    folder = Path(os.environ.get("APPDATA", ""), "postgresql") if os.name == "nt" else Path.home() / ".postgresql"
    return bool(os.environ.get(variable)) or (folder / default_file).exists()
