"""Arazzo's criteria: simple conditions, regular expressions and JSONPath."""

import json
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from apps.base.errors import Refused
from apps.base.jsons import Json, JsonObject
from apps.rails.plans.expressions import MISSING, WHOLE, as_text, value_of
from apps.rails.plans.shapes import Criterion

Test = Callable[[JsonObject], Json]

LONGEST_CONDITION = 2000
DEEPEST_CONDITION = 32

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|[=!<>]=|&&|\|\||[<>!()]|[^\s=!<>&|()]+|\S""")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def unmet(criteria: Iterable[Criterion], scope: JsonObject) -> Criterion | None:
    return next((criterion for criterion in criteria if not compiled(criterion)(scope)), None)


def compiled(criterion: Criterion) -> Test:
    """Raises Refused if the criterion can't be understood."""
    import jsonpath

    condition, context = criterion["condition"], criterion["context"]
    if len(condition) > LONGEST_CONDITION:
        raise Refused(f"A condition is longer than {LONGEST_CONDITION:,} characters.")
    if criterion["type"] == "simple":
        return _Parser(condition).whole()
    try:
        pattern = re.compile(condition) if criterion["type"] == "regex" else jsonpath.compile(condition)
    except re.error, jsonpath.JSONPathError, RecursionError:
        raise Refused(f"The condition {condition!r} is not valid {criterion['type']}.") from None

    def test(scope: JsonObject) -> Json:
        if (value := value_of(context, scope)) in (MISSING, None):
            return False
        if isinstance(pattern, re.Pattern):
            return pattern.search(as_text(value))
        return pattern.findall(json.dumps(value) if isinstance(value, str) else value)  # It parses any text as JSON.

    return test


def expressions_of(criterion: Criterion) -> list[str]:
    if criterion["type"] != "simple":
        return [criterion["context"]]
    return [token for token in _TOKEN.findall(criterion["condition"]) if token.startswith("$")]


class _Parser:
    def __init__(self, condition: str) -> None:
        self.condition = condition
        self.tokens = _TOKEN.findall(condition)[::-1]

    def whole(self) -> Test:
        test = self.either(0)
        if self.tokens:
            raise self.unexpected(self.tokens[-1])
        return test

    def either(self, depth: int) -> Test:
        options = [[self.comparison(depth)]]
        while joint := self.take("&&", "||"):
            if joint == "||":
                options.append([])
            options[-1].append(self.comparison(depth))
        if len(options) == len(options[0]) == 1:
            return options[0][0]
        return lambda scope: any(all(test(scope) for test in tests) for tests in options)

    def comparison(self, depth: int) -> Test:
        left = self.operand(depth)
        if not (sign := self.take("==", "!=", *_ORDERS)):
            return left
        right = self.operand(depth)
        return lambda scope: _compare(left(scope), sign, right(scope))

    def operand(self, depth: int) -> Test:
        if depth > DEEPEST_CONDITION:
            raise Refused(f"A condition is nested more than {DEEPEST_CONDITION} levels deep.")
        token = self.tokens.pop() if self.tokens else ""
        if token == "!":
            negated = self.operand(depth + 1)
            return lambda scope: not negated(scope)
        if token == "(":
            inner = self.either(depth + 1)
            if not self.take(")"):
                raise self.unexpected(self.tokens[-1] if self.tokens else "")
            return inner
        if WHOLE.fullmatch(token):
            return lambda scope: None if (value := value_of(token, scope)) is MISSING else value
        if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
            return lambda scope: token[1:-1].replace("''", "'")
        if token in ("true", "false", "null") or _NUMBER.fullmatch(token):
            return lambda scope: json.loads(token)
        raise self.unexpected(token)

    def take(self, *wanted: str) -> str:
        return str(self.tokens.pop()) if self.tokens and self.tokens[-1] in wanted else ""

    def unexpected(self, token: str) -> Refused:
        return Refused(f"The condition {self.condition!r} can't be read at {repr(token) if token else 'its end'}.")


def _compare(left: Json, sign: str, right: Json) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        left, right = left.casefold(), right.casefold()  # As Arazzo requires.
    else:  # A header is always text, even when it holds a number.
        left, right = (float(v) if isinstance(v, str) and _NUMBER.fullmatch(v) else v for v in (left, right))
    if sign in _ORDERS:
        with suppress(TypeError):
            return bool(_ORDERS[sign](left, right))
        return False
    return (left == right and isinstance(left, bool) == isinstance(right, bool)) == (sign == "==")
