"""What happens to text on its way into memory: limits, and the masking of secrets."""

import json
import re
from typing import Any

from legajo.core.text import as_list, digest, storable
from legajo.errors import InvalidInput, LimitExceeded, notify

MASK = "[secret removed]"
_SLUG = r"(?:(?:[a-z]{1,15}|\d{1,4})(?:-|(?![\w-]))){3,}+(?![\w-])"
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
    "a card's security code": r"(?P<kept>\b(?i:cv[cv]2?)\b[ :=]{1,3})\d{3,4}\b",
    "a password after a login": r"(?P<kept>\b(?i:login|user|usuario):? [\w.@-]{1,60} ?/ ?)"
    r"(?=\S{0,60}\d)(?=\S{0,60}[!@#$%^&*])\S{6,60}",
    "a password in a URL": r"(?P<kept>://[^\s:/@]{0,200}:)(?!\d{1,5}[?#,;])[^\s/]{1,200}(?=@)",
    "a basic credential": r"(?P<kept>\b[Aa]uthorization[\"']?: ?[\"']?Basic )"
    r"(?=\S{0,200}?[a-z][A-Z\d])[A-Za-z0-9+/]{8,}=*",
}
# ASCII, so that a key is also found in text that has no spaces, such as Chinese.
_PATTERNS = {what: re.compile(shape, re.ASCII) for what, shape in _SHAPES.items()}

_NAME = (
    r"(?:api[ _-]?key|secret(?:[_-]?access)?[_-]?key|(?:access|auth|refresh|api)[ _-]?token|secret|passw(?:or)?d"
    r"|passphrase|(?<![a-z])pwd|(?<![a-z])(?<!boarding )pass(?=:)|(?<![a-z])pin(?![a-z])"
    r"|contrase[nñ]a|clave (?:de acceso|secreta|(?:de (?:la )?)?api|(?:del? )?wi-?fi))"
)
_OF_WHAT = r"(?: (?:for|of|to|de|del|para)(?: [\w.@-]{1,30}){1,3}?| (?:nueva|temporal|actual|wi-?fi))"
# "To" leads to a value only if that is no bare number: "send the password to 3000 users".
_IS = r"(?:is|es|was|era|(?:to|a|por)(?![ ]\d+\b))"
_MARKS = r"[*_`\"']{0,3}+"
_NAMED = re.compile(
    rf"""(?ix)
    (?P<name>(?-x:{_NAME}))
    (?:
        {_MARKS}[ \t]{{0,20}}+(?P<sign>:=|=>|[:=：])(?!=)
        | (?P<loose>(?-x:{_OF_WHAT}?){_MARKS}(?:[ ]?:|[ ]{_IS}(?:[ ](?:now|ahora))?\b:?|[ ]{{0,20}}+\|))
        | (?<=--password)[ ]
    )
    (?:[*_]{{1,2}}(?=\s))?[ \t]{{0,20}}+(?:\*\*)?
    (?:
        (?=(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){{1,200}}+)(?P=quote))
        | ["'`“«]?(?P<bare>(?:(?!&\w{{1,40}}=|[;,]\w{{1,40}}=)[^\s"'`”»])++)
    )"""
)
# What stands for a secret, or says where it is or when it changed.
_POINTER = re.compile(
    r"""(?x)
    \[secret | \*+$ | (?i:x+|none|null|true|false)$
    | [<{\[(] | \$[{(] | \$[A-Z_]+$ | %\w+%$ | %\(?\w*\)?s$ | [A-Z]+(?:_[A-Z]+\d?)+$
    | (?i:[a-z][a-z0-9+]{1,20}://|www\.) | [~.]{0,2}/[\w.-]+/ | [A-Za-z]:\\ | [\w.+-]+@[\w-]+(?:\.[a-z]{2,})+$
    | \d{1,4}(?:[-/.]\d{1,4})+$ | \d{1,3}-[a-z]+$
    """
)
# A call, a look-up, an attribute, or a variable that is itself named as a secret.
_CODE = re.compile(
    r"""(?x)
    [A-Za-z_][\w.]*(?:\((?:$|[a-z_]+$)|\[\w*$) | [a-z_]+(?:\.[A-Za-z_]+)+$
    | (?:[\w.]+[_.])?(?:key|token|secret|password|pwd)$ | [a-z.]+(?:[A-Z][a-z]+)*?(?:Key|Token|Secret|Password)$
    """
)
_LOOKS_MADE_UP = re.compile(r"\d|[a-z][A-Z]|[!@#$%^&*+=?~]")
_SECRET_FIELD = re.compile(rf"(?i){_NAME}$")
_AUTHORIZATION = re.compile(r"(?i)(?:(?:bearer|basic|token|digest|apikey) +)?(\S{12,})$|(?:bearer|basic) +(\S+)$")
_LEAST_CHARS = 4
_LEAST_CHARS_IN_PROSE = 6
_LEAST_CHARS_OF_A_PLAIN_WORD = 8
_LONGER_THAN_A_WORD = 20

MAX_RECORD_CHARS = 1_000_000
MAX_LIST_ITEMS = 10_000
BRIEF_TAG = "legajo-brief"
_BRIEF_OPENING = re.compile(f'<{BRIEF_TAG} date="')


def has_secret(text: str) -> bool:
    return any(pattern.search(text) for pattern in _PATTERNS.values()) or bool(_named_secrets(text))


def mask_text(text: str) -> str:
    """Return the text with `MASK` in the place of each secret, and tell the caller of any."""
    for what, pattern in _PATTERNS.items():
        text, found = pattern.subn(lambda match: (match.groupdict().get("kept") or "") + MASK, text)
        if found:
            _tell(what)
    kept, position = [], 0
    for start, end in _named_secrets(text):
        if start >= position:
            kept.append(text[position:start])
            position = end
    if kept:
        _tell("a named secret")
    return MASK.join([*kept, text[position:]])


def mask_data(value: Any, field: str = "") -> Any:
    """`mask_text` over JSON. A field's name counts as the name of its value."""
    if isinstance(value, dict):
        return {mask_text(name): mask_data(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [mask_data(inner, field) for inner in value]
    if type(value) in (str, int) and _is_secret_field(field, str(value)):
        _tell("a named secret")
        return MASK
    return mask_text(value) if isinstance(value, str) else value


def _is_secret_field(field: str, value: str) -> bool:
    if field.lower() == "authorization":  # Also the word for someone's approval.
        header = _AUTHORIZATION.match(value)
        return bool(header and not _POINTER.match(header[1] or header[2]) and (" " in value or _is_random(value)))
    name = _SECRET_FIELD.search(field)
    return bool(name and _is_secret(name[0], value, assigned=True, quoted=True))


def _named_secrets(text: str) -> list[tuple[int, int]]:
    """Return where each value starts and ends that follows a name such as "password", and may be one."""
    spans = []
    for match in _NAMED.finditer(text):
        group = "quoted" if match["quoted"] else "bare"
        value = match["quoted"] or match["bare"].rstrip(".,;:)]}|").removesuffix("**")
        # `password=swordfish` is a setting. `password: forgotten` and `password = chosen` may be prose or code.
        tight = match["sign"] == "=" and text[match.start(group) - 1] == "="
        quoted = bool(match["quoted"] and not match["loose"])
        if _is_secret(match["name"], value, assigned=tight or quoted, quoted=quoted):
            spans.append((match.start(group), match.start(group) + len(value)))
    return spans


def _is_secret(name: str, value: str, *, assigned: bool, quoted: bool) -> bool:
    """A value that is plainly `assigned` may be any word. In prose it must look unlike one."""
    if len(value) < _LEAST_CHARS or _POINTER.match(value) or (not quoted and _CODE.match(value)):
        return False
    if " " in value:  # Only a password can have spaces: "trade_secret" is followed by prose.
        return quoted and name.lower().startswith(("pass", "pwd", "contra"))
    if _LOOKS_MADE_UP.search(value.rstrip("!?")):
        return (
            assigned or len(value) >= _LEAST_CHARS_IN_PROSE or (value.isdigit() and not value.startswith(("19", "20")))
        )
    if quoted and name.lower() != "secret":
        return True
    return len(value) >= (_LEAST_CHARS_OF_A_PLAIN_WORD if assigned else _LONGER_THAN_A_WORD) and (
        assigned or value.isalpha()
    )


def _is_random(value: str) -> bool:
    return len(re.findall(r"\d[A-Za-z]|[a-z][A-Z]", value)) > 2


def _tell(what: str) -> None:
    notify(f'Found what looks like {what}, and stored "{MASK}" in its place.')


def admit(text: str, what: str, *, required: bool = True, limit: int = MAX_RECORD_CHARS) -> str:
    """The text as it may be stored. `what` names it in an error."""
    if len(text) > limit:
        raise LimitExceeded(f"The {what} has {len(text):,} characters; the limit is {limit:,}. Add it to a base.")
    own = without_briefs(text)
    if own != text and not own.strip():
        raise InvalidInput(f"The {what} is a brief, which is already in memory. Store only what is new.")
    if required and not own.strip():
        raise InvalidInput(f"The {what} is empty. Give it some text.")
    return mask_text(own)


def admit_all(texts: list[str] | str, what: str) -> list[str]:
    """One text or several, without the blank ones."""
    texts = as_list(texts)
    if sum(map(len, texts)) > MAX_RECORD_CHARS or len(texts) > MAX_LIST_ITEMS:
        raise LimitExceeded(f"The {what} can have {MAX_LIST_ITEMS:,} items and {MAX_RECORD_CHARS:,} characters in all.")
    return [admit(text, what).strip() for text in texts if text.strip()]


def admit_lines(texts: list[str] | str, what: str) -> list[str]:
    """Admit the items of a list, or the lines of a text. It is masked before it is cut: a secret may span lines."""
    return admit_all(admit(texts, what, required=False).splitlines() if isinstance(texts, str) else texts, what)


def admit_subject(about: str | None) -> str | None:
    """The name of whom a record is about, or None if it is blank."""
    return " ".join(admit(about or "", "subject", required=False).split()) or None


def admit_key(key: str) -> str:
    """Return a retry key as it may be stored. One with a secret is hashed, since masking would make keys equal."""
    return digest(key) if has_secret(key) else key


def admit_data(data: dict[str, Any] | None) -> dict[str, Any]:
    """The data as plain JSON. Dates, decimals and the like become text."""
    try:
        encoded = json.dumps(
            data or {}, default=lambda value: storable(str(value)), allow_nan=False, ensure_ascii=False
        )
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"The data cannot be stored as JSON: {error}.") from error
    if len(encoded) > MAX_RECORD_CHARS:
        raise LimitExceeded(f"The data can take {MAX_RECORD_CHARS:,} characters as JSON. Add it to a base.")
    return dict(mask_data(json.loads(encoded)))


def without_briefs(text: str) -> str:
    """Return the text with any brief removed. Stored again, a brief would count as new evidence for itself."""
    own, position = [], 0
    while opening := _BRIEF_OPENING.search(text, position):
        closing = text.find(f"</{BRIEF_TAG}>", opening.end())
        if closing < 0:
            break
        own.append(text[position : opening.start()])
        position = closing + len(f"</{BRIEF_TAG}>")
    return "".join(own) + text[position:]
