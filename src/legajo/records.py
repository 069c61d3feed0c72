"""The base of everything that an operation returns."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A typed, read-only result that also answers `record["field"]`."""

    # Building validators on first use keeps the command line's start-up short.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def __getitem__(self, field: str) -> Any:
        if field not in type(self).model_fields and field not in type(self).model_computed_fields:
            raise KeyError(field)
        return getattr(self, field)
