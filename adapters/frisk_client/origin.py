"""The one origin that a remote scan may contact, and the secrets that are meant for it."""

from __future__ import annotations

import base64
import re
import socket
import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Protocol
from urllib.parse import unquote, unquote_plus

import httpx2

from frisk_client.transport import (
    TOO_LARGE,
    AuthError,
    ClosedError,
    Deadline,
    ServerError,
    SilenceError,
    StartError,
)
from frisk_core.limits import MAX_REDIRECTS
from frisk_core.model import FriskError, Observation
from frisk_system.proxies import proxy_for

# A path segment this long may be a key; shorter ones are words such as "mcp".
_SHORTEST_PATH_SECRET = 8
_SHORTEST_SECRET = 3


class Login(Protocol):
    """What an origin needs of `frisk_client.oauth.Login`."""

    @property
    def secrets(self) -> Iterable[str]: ...

    @property
    def scopes(self) -> Iterable[str]: ...

    def token(self, rejected: str = ...) -> str: ...

    def observations(self) -> tuple[Observation, ...]: ...


class Origin:
    def __init__(self, url: str, headers: Mapping[str, str]):
        try:
            self.url = httpx2.URL(url)
            usable = self.url.scheme in ("http", "https") and bool(self.url.host)
        except (httpx2.InvalidURL, ValueError):
            usable = False
        if not usable or not 0 <= (self.url.port or 0) < 1 << 16:
            raise FriskError("the server's URL can't be used: write it as https://HOST[:PORT]/PATH")
        self.headers = {name: value.strip() for name, value in headers.items()}
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise FriskError("a header's name holds a space or another character not allowed")
            if not re.fullmatch(r"[\t -~]*", value):
                raise FriskError(
                    f"the {name} header holds a line break or a character outside ASCII: "
                    "check the variable that it comes from"
                )
        self.login: Login | None = None

    @property
    def secrets(self) -> tuple[str, ...]:
        secrets = {secret for secret in self._secrets() if len(secret) >= _SHORTEST_SECRET}
        return tuple(sorted(secrets, key=lambda secret: (-len(secret), secret)))

    def login_header(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.login.token()}"} if self.login else {}

    def login_secrets(self) -> tuple[Observation, ...]:
        return self.login.observations() if self.login else ()

    def renew_login(self, rejected: Mapping[str, str]) -> bool:
        """Replace the token of a rejected header, and return whether there is a new one."""
        if not self.login:
            return False
        try:
            self.login.token(rejected["Authorization"].removeprefix("Bearer "))
        except FriskError as error:
            raise AuthError(401, str(error)) from error
        return True

    def resolve(self, reference: str, base: httpx2.URL, what: str) -> httpx2.URL:
        """Resolve a URL that the server gave. Raise `StartError` if it is on another origin."""
        try:
            url = base.join(reference)
            same_host = url.host == self.url.host
        except (httpx2.InvalidURL, ValueError) as error:
            raise StartError(f"the server's {what} is not a valid URL") from error
        if same_host and (url.scheme, url.port) == (self.url.scheme, self.url.port):
            return url.copy_with(userinfo=self.url.userinfo)
        upgrade = same_host and (self.url.scheme, url.scheme) == ("http", "https")
        advice = "give the https:// URL" if upgrade else "scan that address itself if you trust it"
        raise StartError(f"refused the server's {what} to another origin: {advice}")

    def _secrets(self) -> Iterator[str]:
        yield from self.login.secrets if self.login else ()
        for value in self.headers.values():
            yield value
            yield value.rpartition(" ")[2]
        if self.url.userinfo:
            yield from (self.url.username, self.url.password)
            yield base64.b64encode(f"{self.url.username}:{self.url.password}".encode()).decode()
        path, _, query = self.url.raw_path.decode("ascii").partition("?")
        parts = [pair.split("=", 1)[-1] for pair in query.split("&")]
        parts += [part for part in path.split("/") if len(part) >= _SHORTEST_PATH_SECRET]
        for part in parts:
            yield from (part, unquote(part), unquote_plus(part))


class OriginHttpClient:
    """An HTTP client for one origin. `close` aborts responses that other threads are reading."""

    def __init__(self, origin: Origin, deadline: Deadline):
        self._origin = origin
        self._deadline = deadline
        self._open: set[httpx2.Response] = set()
        try:
            transport = httpx2.HTTPTransport(proxy=proxy_for(origin.url))
            self._client = httpx2.Client(headers=origin.headers, transport=transport)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            raise StartError(
                "the proxy or certificate settings can't be used: "
                "check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from error

    @contextmanager
    def exchange(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None = None
    ) -> Iterator[httpx2.Response]:
        """Yield the unread response. Any failure, even while reading, is a `ServerError`."""
        redirects, may_renew = 0, True
        try:
            while redirects <= MAX_REDIRECTS:
                login = self._origin.login_header()
                # Time out 1 s after the deadline, so that the waiting thread reports it first.
                timeout = self._deadline.remaining + 1
                with self._client.stream(
                    method, url, headers={**headers, **login}, content=body, timeout=timeout
                ) as response:
                    if response.has_redirect_location:
                        url = self._origin.resolve(response.headers["location"], url, "redirect")
                        redirects += 1
                        continue
                    if (
                        response.status_code == 401
                        and may_renew
                        and self._origin.renew_login(login)
                    ):
                        may_renew = False
                        continue
                    self._open.add(response)
                    try:
                        yield response
                    finally:
                        self._open.discard(response)
                    return
        except ServerError:
            raise
        except Exception as error:
            raise as_server_error(error) from error
        raise StartError(f"the server redirects more than {MAX_REDIRECTS} times")

    def close(self) -> None:
        for response in tuple(self._open):
            abort(response)
        self._client.close()


def abort(response: httpx2.Response) -> None:
    # Closing a socket would not wake the thread that is reading from it.
    with suppress(OSError, KeyError):
        stream = response.extensions["network_stream"]
        stream.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def as_server_error(error: Exception) -> ServerError:
    """Convert an httpx2 error, dropping its message, which may quote a header or the URL."""
    if isinstance(error, httpx2.SSEError):
        return ServerError(TOO_LARGE)
    if isinstance(error, httpx2.TimeoutException):
        return SilenceError("timed out; raise --timeout if the server is only slow")
    if isinstance(error, httpx2.ProxyError):
        return StartError("could not connect: the proxy refused")
    if isinstance(error, httpx2.ConnectError):
        return StartError(f"could not connect: {connect_cause(error)}")
    return ClosedError(f"the connection broke ({type(error).__name__})")


def connect_cause(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "the TLS certificate is not trusted for this host; SSL_CERT_FILE can name its CA"
        if isinstance(cause, ssl.SSLError):
            return "the TLS handshake failed; check that the server speaks https"
        if isinstance(cause, OSError) and cause.strerror:
            return f"{cause.strerror}; check the URL and that the server is running"
        cause = cause.__cause__ or cause.__context__
    return "check the URL and that the server is running"
