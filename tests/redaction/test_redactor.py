import base64
import json
from collections import OrderedDict
from urllib.parse import quote, quote_plus

import pytest
from django.utils.safestring import SafeString
from hypothesis import given
from hypothesis import strategies as st

from apps.redaction.redactor import MASK, Redactor

SECRET = "tok/en+99=xyz"


@pytest.mark.parametrize(
    "form", [SECRET, quote(SECRET, safe=""), quote_plus(SECRET), r"tok\/en+99=xyz", SECRET.encode().hex()]
)
def test_encoded_forms_are_masked(form):
    assert Redactor([SECRET]).text(f"a {form} b") == f"a {MASK} b"


@pytest.mark.parametrize("before", ["", "u", "u:"])
@pytest.mark.parametrize("after", ["", "\n"])
def test_base64_is_masked_at_every_offset(before, after):
    masked = Redactor([SECRET]).text(base64.b64encode(f"{before}{SECRET}{after}".encode()).decode())
    assert len(masked.replace(MASK, "")) <= 8


def test_the_secret_parts_of_a_structured_value_are_masked_and_the_rest_is_not():
    redactor = Redactor(
        [
            json.dumps({"client_secret": "open sesame", "region": "us-east-1"}),
            "https://hooks.example.test/services/T0/a1b2c3d4e5f6g7h8",
            "user:correct horse",
        ]
    )
    assert redactor.text("open sesame, a1b2c3d4e5f6g7h8, correct horse") == ", ".join([MASK] * 3)
    assert not redactor.finds("services in us-east-1 for a user")


def test_tiny_secrets_leave_output_alone():
    assert Redactor(["1", "{"]).json({"n": 1, "s": "{1}"}) == {"n": 1, "s": "{1}"}


def test_overlapping_secrets_leave_nothing_of_either():
    assert Redactor(["abcdefgh", "abcdefgh-more", "-more-still"]).text("<abcdefgh-more-still>") == f"<{MASK}>"


@given(st.text('abc/+"\\é', min_size=8), st.text(), st.text())
def test_no_secret_survives_in_keys_or_values(secret, before, after):
    text = before + secret + after
    [(key, [value])] = Redactor([secret]).json({text: [text]}).items()
    assert secret not in key
    assert secret not in value


@pytest.mark.parametrize(
    ("secret", "value", "masked"),
    [
        ("90210417", {"pin": 90210417, "other": 90210418}, {"pin": MASK, "other": 90210418}),
        ('a "quoted"\nword', [r"a \"quoted\"\nword"], [MASK]),
        ("half \ud83d of a pair", ("<half \ud83d of a pair>",), [f"<{MASK}>"]),
        (SECRET, OrderedDict(note=SafeString(SECRET)), {"note": MASK}),
    ],
    ids=["number", "escaped", "surrogate", "subclasses"],
)
def test_a_secret_is_found_however_the_value_holds_it(secret, value, masked):
    assert Redactor([secret]).json(value) == masked
    assert Redactor(["another secret"]).including(secret).json(value) == masked
    assert Redactor([secret]).including("another secret").json(value) == masked


def test_a_secret_may_be_nested_deeper_than_a_function_can_recurse():
    secret = "[" * 3000 + '{"password": "deep down inside"}' + "]" * 3000
    assert Redactor([secret]).text("it is deep down inside") == f"it is {MASK}"
