"""What every layer needs: the errors that gpd expects, and validation that names the setting."""

from difflib import get_close_matches
from typing import TypeVar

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
        raise InputError(where + _explain(error)) from error


def _explain(error: ValidationError) -> str:
    problems = {".".join(map(str, problem["loc"])): problem for problem in error.errors()}
    missing = [key for key, problem in problems.items() if problem["type"] == "missing"]
    for key, problem in problems.items():
        if problem["type"] == "extra_forbidden":
            hint = "".join(f" (did you mean {k}?)" for k in get_close_matches(key, missing, n=1))
            return f"{key} is not a setting{hint}"
    key, problem = next(iter(problems.items()))
    if key in missing:
        return f"{key} is missing"
    if problem["type"] == "too_short" and not problem["input"]:
        return f"{key}: needs at least one entry"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg']}, not {problem['input']!r:.80}".removeprefix(": ")
