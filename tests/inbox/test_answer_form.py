import pytest
from django.test import Client
from playwright.sync_api import expect

from tests.support.asking import fresh, question

REFUND = {
    "type": "object",
    "required": ["amount", "notify", "reason"],
    "properties": {
        "amount": {"type": "number", "minimum": 0, "description": "In euros"},
        "notify": {"type": "boolean", "title": "Tell the customer"},
        "reason": {"oneOf": [{"const": 1, "title": "Duplicate"}, {"const": 2, "title": "Fraud"}]},
        "channels": {"type": "array", "items": {"enum": ["email", "sms"]}},
        "due": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
        "address": {"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}},
    },
}


def test_an_approver_signs_in_from_the_link_and_fills_in_a_typed_form_on_a_phone(world, browser):
    item, person = question(world, "How much?", REFUND), world.person("approver")
    person.set_password("correct horse")
    person.is_staff = False
    person.save()
    page = browser.new_context(viewport={"width": 360, "height": 640}, is_mobile=True).new_page()
    page.goto(item.url)
    page.get_by_label("Username").fill(person.username)
    page.get_by_label("Password").fill("correct horse")
    page.get_by_role("button", name="Log in").click()
    page.get_by_label("Amount").fill("12.5")
    page.get_by_label("No", exact=True).check()
    page.get_by_label("Fraud").check()
    page.get_by_label("sms").check()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Send answer").click()
    expect(page.get_by_text("The agent has your answer")).to_be_visible()
    assert fresh(item).answer == {"amount": 12.5, "notify": False, "reason": 2, "channels": ["sms"]}


@pytest.mark.parametrize(
    ("form", "posted", "answer"),
    [
        (None, {"answer": "one\r\ntwo"}, "one\ntwo"),
        ({"enum": ["1", 1]}, {"answer": "1"}, 1),
        ({"enum": ["a\nb", "c"]}, {"answer": '"a\\nb"'}, "a\nb"),
        ({"type": "integer"}, {"answer": "0"}, 0),
        ({"type": "number"}, {"answer": "40"}, 40),
        ({"type": ["string", "null"]}, {"answer": ""}, None),
        ({"type": "array", "items": {"type": "string"}}, {"answer": "a\r\n\r\nb"}, ["a", "b"]),
        ({"type": "array", "items": {"enum": ["a"]}}, {}, []),
        ({"type": "object"}, {"answer": "{}"}, {}),
        (
            {"properties": {"a b": True, "c": {"properties": {"d": {"type": "string"}}}}},
            {"answer-0": "[1]"},
            {"a b": [1]},
        ),
    ],
)
def test_each_kind_of_field_gives_a_value_of_its_type(world, form, posted, answer):
    item = question(world, form=form)
    world.web().post(item.url, posted)
    assert (fresh(item).status, repr(fresh(item).answer)) == ("answered", repr(answer))


@pytest.mark.parametrize(
    ("form", "typed", "problem"),
    [
        ({"type": "integer", "multipleOf": 5}, "1234", "multiple of 5"),
        ({"type": "object"}, "{oops", "not valid JSON"),
        pytest.param({"type": "object"}, "[" * 3000 + "]" * 3000, "128 levels", id="deep"),
    ],
)
def test_an_answer_that_does_not_fit_comes_back_as_typed(world, form, typed, problem):
    item = question(world, form=form)
    html = world.web().post(item.url, {"answer": typed}).text
    assert problem in html
    assert typed in html
    assert fresh(item).status == "pending"


def test_opening_the_link_decides_nothing_and_the_first_answer_wins(world, new_world):
    item, web = question(world), world.web()
    assert Client(headers={"host": "127.0.0.1"}).post(item.url, {"answer": "x"}).url.startswith("/admin/login/")
    assert web.get(item.url, {"answer": "x"}).status_code == web.head(item.url).status_code == 200
    assert world.web(world.person("viewer")).post(item.url, {"answer": "x"}).status_code == 403
    assert new_world().web().get(item.url).status_code == 404
    assert fresh(item).status == "pending"

    web.post(item.url, {"answer": "first"})
    late = world.web().post(item.url, {"answer": "second"}, follow=True).text
    assert "too late" in late
    assert f"answered by {fresh(item).decided_by}" in late
    assert fresh(item).answer == "first"
