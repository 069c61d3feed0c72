"""Masking well-known shapes of secret before they are stored."""

import re
from typing import Any

from legajo.notices import notify

MASK = "[secret removed]"
_SECRET_NAME = (
    r"(?:api[_-]?key|secret(?:[_-]?access)?[_-]?key|(?:access|auth|refresh)[_-]?token|secret|passw(?:or)?d"
    r"|contrase[nñÑ]a)"
)
_SLUG = r"(?:(?:[a-z]{1,15}|\d{1,4})(?:-|(?![\w-]))){3,}+(?![\w-])"
_VARIABLE_OR_DATE = r"(?-i:\$\{?[A-Z_]{3,60}\b)|[<{]|os\.(?:environ|getenv)|\d{1,4}[-/.]\d{1,4}\b"
# Where a pattern has the group `kept`, that part stays.
_SHAPES = {
    "a private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?=[\s\S]{0,300}?(?:[A-Za-z0-9+/]{24}|-----END))(?:[A-Za-z0-9+/=\s\\]|[\w-]{1,20}: .*)*+"
    r"(?:-----END [A-Z ]{0,50}-----)?",
    "an API key": rf"(?<![\w-])(?:sk-(?!{_SLUG})[\w-]{{20,}}|[sr]k_(?:live|test)_\w{{16,}}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|SG\.[\w-]{20,}\.[\w-]{20,}|lgj_[\w-]{30,})",
    "a token": r"(?<![\w-])(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}"
    r"|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
    "a bearer token": r"(?P<kept>\b[Bb]earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*",
    "a password in a URL": r"(?P<kept>://[^\s:/@]{0,200}:)(?!\d{1,5}[?#,;])[^\s/]{1,200}(?=@)",
    "a named secret": rf"(?i)(?P<kept>{_SECRET_NAME}(?:=[\"']?|[\"']?\s?[:=]\s?[\"']|: (?=\S{{0,40}}\d)))"
    rf"(?!{_VARIABLE_OR_DATE})[^\s\"'&,;\[]{{8,}}",
}
# ASCII, so that a key is also found in text that has no spaces, such as Chinese.
_PATTERNS = {what: re.compile(shape, re.ASCII) for what, shape in _SHAPES.items()}
_SECRET_FIELD = re.compile(rf"(?i)(?:{_SECRET_NAME}|^authorization)$")


def has_secret(text: str) -> bool:
    return any(pattern.search(text) for pattern in _PATTERNS.values())


def mask_text(text: str) -> str:
    for what, pattern in _PATTERNS.items():
        text, found = pattern.subn(lambda match: (match.groupdict().get("kept") or "") + MASK, text)
        if found:
            _tell(what)
    return text


def mask_data(value: Any, field: str = "") -> Any:
    """`mask_text` over JSON. A field that is named like a secret is masked whatever its shape."""
    if isinstance(value, dict):
        return {mask_text(name): mask_data(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [mask_data(inner, field) for inner in value]
    if not isinstance(value, str):
        return value
    if value not in ("", MASK) and _SECRET_FIELD.search(field):
        _tell("a named secret")
        return MASK
    return mask_text(value)


def _tell(what: str) -> None:
    notify(f'Found what looks like {what}, and stored "{MASK}" in its place.')
