"""Matching a schema's `pattern` in linear time, so that a stranger's pattern can't hang the process."""

from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema


def search(pattern: str, text: str) -> bool | None:
    """None if the pattern needs backtracking, as look-arounds and back-references do, or can't be read."""
    matcher = _matcher(pattern)
    return matcher and matcher.isinstance_python(text)


@lru_cache(512)
def _matcher(pattern: str) -> SchemaValidator | None:
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError, UnicodeError:
        return None
