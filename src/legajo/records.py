"""The base of everything that an operation returns."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A typed, read-only result that also answers `record["field"]`."""

    # Building validators on first use keeps the command line's start-up short.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def __contains__(self, field: object) -> bool:
        return field in type(self).model_fields or field in type(self).model_computed_fields

    def __getitem__(self, field: str) -> Any:
        if field not in self:
            raise KeyError(field)
        return getattr(self, field)

    def get(self, field: str, default: Any = None) -> Any:
        return self[field] if field in self else default  # noqa: SIM401
