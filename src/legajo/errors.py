"""Every error that Legajo raises on purpose. A message names the cause and the fix."""


class LegajoError(Exception):
    """The root: catch this one to catch them all."""


class InvalidInput(LegajoError, ValueError):
    """An argument or a file cannot be used as given."""


class LimitExceeded(InvalidInput):
    """The input is past one of the stated limits."""


class UnreadableDocument(InvalidInput):
    """A file is scanned, encrypted, damaged or of an unknown kind."""


class NotFound(LegajoError, LookupError):
    """There is no such thing, or the caller may not see it. The two look alike on purpose."""


class Forbidden(LegajoError):
    """The caller's role or departments do not allow this."""


class Conflict(LegajoError):
    """What is stored changed since the caller read it."""


class ConfigError(LegajoError):
    """The settings are wrong, or an optional package is missing."""


class StorageError(LegajoError):
    """The database or the disk failed. What was stored before is whole."""


class ModelError(LegajoError):
    """A model could not be loaded, or failed to answer."""


class LegajoWarning(UserWarning):
    """The call went through, and there is something to know: a secret was masked, say."""
