"""What the browser keeps between requests, and the token that ties a form to it."""

import hmac
import secrets
from collections.abc import Sequence
from urllib.parse import quote, unquote

from fastapi import Request, Response

from legajo.text import one_line

LOGIN, BROWSER, MESSAGES = "legajo_login", "legajo_browser", "legajo_messages"
LANGUAGE, THEME = "legajo_language", "legajo_theme"
YEAR_SECONDS = 365 * 86_400
# Browsers drop a cookie of over 4 kB.
MAX_MESSAGES_CHARS = 3000


def keep(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)


def browser_secret(request: Request) -> str:
    if not hasattr(request.state, "browser"):
        request.state.browser = request.cookies.get(BROWSER) or secrets.token_urlsafe(32)
    secret: str = request.state.browser
    return secret


def form_token(request: Request) -> str:
    """It depends on the login too, so a site that can plant cookies still cannot compute it."""
    return hmac.new(request.cookies.get(LOGIN, "").encode(), browser_secret(request).encode(), "sha256").hexdigest()


def is_form_token(request: Request, given: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), form_token(request).encode())


def leave_messages(request: Request, response: Response, messages: Sequence[str]) -> None:
    """For the page that a redirect leads to."""
    packed = quote("\n".join(map(one_line, messages)), safe="", errors="replace")
    keep(request, response, MESSAGES, packed[:MAX_MESSAGES_CHARS], 60)


def left_messages(request: Request) -> list[str]:
    return unquote(request.cookies.get(MESSAGES, "")).splitlines()
