"""What every layer needs: the errors that gpd expects, and validation that names the setting."""

from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

Schema = TypeVar("Schema", bound=BaseModel)


class InputError(ValueError):
    """A setting, file, page or model cannot be used. The message names the cause, in one line."""


class LeftOut(Exception):
    """A measure does not apply. The message says why."""


def first_line(error: BaseException) -> str:
    """What a library's error says, cut to one line."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


class Settings(BaseModel):
    """Strict about unknown keys and types, so that `true` is never the number 1."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, validate_assignment=True
    )


def validated(model: type[Schema], data: object, where: str) -> Schema:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(where + _explain(model, error)) from error


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    problems = {".".join(map(str, problem["loc"])): problem for problem in error.errors()}
    for key, problem in problems.items():
        if problem["type"] == "extra_forbidden":
            *section, name = problem["loc"]
            near = get_close_matches(str(name), _fields(model, section), n=1)
            hint = f" (did you mean {key.removesuffix(str(name))}{near[0]}?)" if near else ""
            return f"{key} is not a setting{hint}"
    key, problem = next(iter(problems.items()))
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "too_short" and not problem["input"]:
        return f"{key}: needs at least one entry"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg']}, not {problem['input']!r:.80}".removeprefix(": ")


def _fields(model: Any, section: list[int | str]) -> list[str]:
    """The names that a section takes. A step into a list or a mapping leads to its entries."""
    for key in section:
        fields = getattr(model, "model_fields", {})
        model = fields[key].annotation if key in fields else (None, *get_args(model))[-1]
    return list(getattr(model, "model_fields", {}))
