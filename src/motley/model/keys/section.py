"""What every mapping in cluster.yml shares."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator


@dataclass(frozen=True)
class UnknownKey:
    """Takes the place of an unknown key's value, to carry the known keys into the error."""

    known: tuple[str, ...]


class NoValue:
    """Takes the place of an empty value that must not pass for an absent key."""


class Section(BaseModel):
    # Keys that may not be left empty, because their default reaches far, such as "every node".
    needs_value: ClassVar[tuple[str, ...]] = ()
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _treat_empty_as_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        known = tuple(cls.model_fields)
        data = data | {key: NoValue() for key in cls.needs_value if key in data and data[key] is None}
        return {
            key: value if key in known else UnknownKey(known)
            for key, value in data.items()
            if value is not None or key not in known
        }
