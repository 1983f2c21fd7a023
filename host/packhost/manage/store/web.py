"""Downloads, with bounds on their size and their time."""

import io
import json
import time
from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import urlsplit

import httpx2

from packhost.addresses import LOCALHOST, origin_of
from packhost.errors import NotFound, PackhostError, explain

TIMEOUT = 20.0
"""Seconds that a server may stay silent, and that a whole answer in JSON may take."""
MAX_JSON_BYTES = 32 << 20
MAX_FILE_BYTES = 1 << 30
_FILE_SECONDS = 1800.0


def is_secure(url: str) -> bool:
    """Whether an address is https, or else on this computer."""
    try:
        parts = urlsplit(url)
        is_local = parts.hostname in LOCALHOST
        return bool(parts.hostname) and parts.port != 0 and parts.scheme in ("https", "http" if is_local else "https")
    except ValueError:
        return False


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


class Web(httpx2.Client):
    """An HTTP client whose failures are all `PackhostError`, and `NotFound` for a 404."""

    def __init__(self, timeout: float | None = None) -> None:
        self._seconds = timeout or TIMEOUT
        super().__init__(timeout=self._seconds, follow_redirects=True, headers={"User-Agent": "packhost"})
        self.date = ""
        """The Date header of the latest answer."""

    def json(self, url: str, query: Mapping[str, str] | None = None, accept: str = "application/json") -> Any:
        body = io.BytesIO()
        self._copy(url, body, MAX_JSON_BYTES, self._seconds, params=query, headers={"Accept": accept})
        try:
            return json.loads(body.getvalue())
        except (ValueError, RecursionError):
            raise PackhostError(f"{origin_of(url)} answered with something that is not JSON.") from None

    def download(self, url: str, file: IO[bytes]) -> None:
        self._copy(url, file, MAX_FILE_BYTES, _FILE_SECONDS)

    def _copy(self, url: str, file: IO[bytes], max_bytes: int, seconds: float, **options: Any) -> None:
        host, deadline = origin_of(url), time.monotonic() + seconds
        try:
            with self.stream("GET", url, **options) as response:
                if not response.is_success:
                    status = response.status_code
                    advice = " Try again later." if status == 429 or status >= 500 else ""
                    kind = NotFound if status in (404, 410) else PackhostError
                    raise kind(f"{host} answered {status} {httpx2.codes.get_reason_phrase(status)}.{advice}")
                self.date = response.headers.get("date", "")
                for chunk in response.iter_bytes():
                    if file.tell() + len(chunk) > max_bytes:
                        raise PackhostError(f"{host} sent more than {max_bytes >> 20} MB, which is the limit.")
                    if time.monotonic() > deadline:
                        raise PackhostError(f"{host} took over {seconds:g} s to answer. Try again later.")
                    file.write(chunk)
        except httpx2.TimeoutException:
            raise PackhostError(f"{host} did not answer within {self._seconds:g} s. Try again later.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise PackhostError(f"{host} cannot be reached. {explain(error)}") from None
