"""Who may ask for what. Nothing but the login page is served without the token."""

import time
from importlib import resources

from aiohttp import web
from aiohttp.typedefs import Handler

from edge.display.access import Gate

_COOKIE, _COOKIE_S = "masthead", 400 * 86_400
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
}  # fmt: skip


def page_file(name: str) -> bytes:
    return resources.files("edge.display").joinpath("page", name).read_bytes()


def refusal(status: int, text: str) -> web.Response:
    return web.json_response({"error": text}, status=status)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


class Guard:
    def __init__(self, token: str) -> None:
        self._gate = Gate(token)

    @staticmethod
    def _login_page(status: int, note: str = "") -> web.Response:
        page = page_file("login.html").replace(b"<!--note-->", note.encode())
        return web.Response(body=page, status=status, content_type="text/html", charset="utf-8")

    def _verdict(self, request: web.Request, token: str) -> tuple[int, str] | None:
        address, now_s = request.remote or "", time.monotonic()
        if self._gate.barred(address, now_s):
            return 429, "Too many wrong tokens. Wait a minute."
        return None if self._gate.admits(token, address, now_s) else (401, "That is not the token.")

    def _log_in(self, request: web.Request, token: str) -> web.Response:
        if refused := self._verdict(request, token):
            return self._login_page(*refused)
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(
            _COOKIE, self._gate.session, max_age=_COOKIE_S, httponly=True, samesite="Lax"
        )
        return response

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            return refusal(403, "the request comes from another site")
        if request.path == "/login" and request.method == "POST":
            return self._log_in(request, str((await request.post()).get("token", "")))
        if request.path == "/" and "token" in request.query:
            return self._log_in(request, request.query["token"])
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            refused = self._verdict(request, token)
            return refusal(*refused) if refused else await handler(request)
        if self._gate.knows(request.cookies.get(_COOKIE, "")):
            # A browser sends its cookie whoever asks, and always says who did on these.
            if origin is None and (request.method != "GET" or "Upgrade" in request.headers):
                return refusal(403, "the request has no Origin")
            return await handler(request)
        if request.path in ("/", "/login"):
            return self._login_page(200)
        return refusal(401, "send the access token, as 'Authorization: Bearer TOKEN'")
