"""Posts JSON to an address that the user gave, with a time limit and a few retries."""

from typing import Any
from urllib.parse import urlsplit

from rag_quality.errors import RagQualityError

RETRIES = 3
PASSING_TROUBLE = (408, 429, 500, 502, 503, 504)
LONGEST_WAIT_SECONDS = 30


class PostError(RagQualityError):
    """It never holds the address, which may be a secret."""


class RefusedError(PostError):
    """The server answered, but not with success."""

    def __init__(self, message: str, status: int, reply: str) -> None:
        super().__init__(message)
        self.status, self.reply = status, reply


def post_json(what: str, url: str, body: Any, timeout: float, headers: dict[str, str] | None = None) -> bytes:
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3 import Retry

    retry = Retry(
        RETRIES,
        backoff_factor=0.25,
        status_forcelist=PASSING_TROUBLE,
        allowed_methods=None,
        raise_on_status=False,
        retry_after_max=LONGEST_WAIT_SECONDS,
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            response = session.post(url, json=body, headers=headers, timeout=timeout, allow_redirects=False)
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise PostError(f"{what} has an address that is no http:// or https:// URL") from None
        trouble = f"gave no answer within {timeout:g} s" if "timed out" in str(error) else "could not be reached"
        raise PostError(f"{what} {trouble}, in {RETRIES + 1} tries") from None
    if response.status_code >= 300:
        query = urlsplit(url).query  # it may hold a key, and an error page may quote it
        reply = response.text.replace(query, "…") if query else response.text
        message = f"{what} answered {response.status_code} {response.reason}: {reply[:200]}"
        raise RefusedError(message, response.status_code, reply)
    return response.content
