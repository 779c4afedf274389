import json

import pytest
from django.core import mail
from django.test import override_settings

from apps.inbox import decisions
from apps.slack import notifications
from tests.support.api import MockApi
from tests.support.machine import eventually


def buttons(message):
    return [button["action_id"] for button in message["blocks"][-1]["elements"]]


def test_a_question_is_announced_with_its_link_and_updated_once_answered(world, agent, slack):
    slack.connect(world)
    agent.call("request_guidance", question="Ship it?", wait=False)
    [message] = eventually(lambda: slack.messages)
    [item] = world.rest().get("inbox/").json()["results"]
    assert "Ship it?" in message["text"]
    assert message["blocks"][-1]["elements"][0]["url"] == f"{world.url}/answer/{item['id']}/"

    world.rest("approver").post(f"inbox/{item['id']}/answer/", json={"answer": "Yes"})
    [update] = eventually(lambda: slack.updates)
    assert (update["channel"], update["ts"]) == ("C0MOCK", "1.000001")
    assert "Answered by approver-" in json.dumps(update)


def test_an_approval_shows_its_request_with_nothing_hidden_and_nobody_pinged(world, slack, ask_approval):
    slack.connect(world, secrets=["bot_token", "signing_secret"])
    ask_approval({"memo": "pay\u202e\u200b <!channel>"}, title="<!here> Refund")
    [message] = eventually(lambda: slack.messages)
    shown = json.dumps(message)
    assert "POST https://shop.test/refunds" in shown
    assert "pay[U+202E][U+200B] &lt;!channel&gt;" in shown
    assert "<!" not in shown
    assert buttons(message) == ["approve", "deny", "open"]


def test_a_request_too_long_to_show_is_marked_as_cut_and_has_no_approve_button(world, slack, ask_approval):
    slack.connect(world, secrets=["bot_token", "signing_secret"])
    ask_approval({"memo": "&" * 2900})
    [message] = eventually(lambda: slack.messages)
    assert "&amp;… (cut: open it in Interlock" in message["blocks"][-2]["text"]["text"]
    assert buttons(message) == ["deny", "open"]


def test_a_rate_limit_and_an_outage_only_delay_a_notification(world, slack, ask_approval, monkeypatch):
    monkeypatch.setattr(notifications, "RETRY_SECONDS", (0,))
    slack.connect(world)
    slack.trouble = [(429, b"", {"Retry-After": 1}), (503, b"")]
    item = ask_approval()
    eventually(lambda: item.notifications.filter(status="sent").exists())
    assert (len(slack.received), len(slack.messages)) == (3, 1)


def test_a_failed_notification_is_visible_and_can_be_sent_again(world, slack, ask_approval):
    slack.connect(world)
    slack.trouble = [{"ok": False, "error": "channel_not_found"}]
    ask_approval()
    rest, web = world.rest(), world.web()
    [failed] = eventually(lambda: rest.get("notifications/?status=failed").json()["results"])
    assert "channel_not_found" in failed["error"]
    listed = web.get("/admin/slack/notification/").text
    assert "channel_not_found" in listed
    assert "1 failed" in listed
    assert "Send again" in web.get(f"/admin/slack/notification/{failed['id']}/change/").text

    assert world.rest("viewer").post(f"notifications/{failed['id']}/retry/").status_code == 403
    web.post(f"/admin/slack/notification/{failed['id']}/retry/")
    assert eventually(lambda: slack.messages)
    assert rest.post(f"notifications/{failed['id']}/retry/").status_code == 409


def test_an_item_decided_before_its_turn_is_not_announced(world, slack, ask_approval):
    slack.connect(world)
    slack.trouble = [(429, b"", {"Retry-After": 2})]
    item = ask_approval()
    eventually(lambda: slack.received)
    decisions.deny(item.pk, actor=world.person())
    eventually(lambda: {row.status for row in item.notifications.all()} == {"skipped"})
    assert slack.messages == slack.updates == []


@pytest.fixture
def outbox():
    mail.outbox = []
    with override_settings(MAILERS={"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}):
        yield mail.outbox


def with_email(user):
    user.email = f"{user}@shop.test"
    user.save()
    return user.email


def test_those_who_may_decide_get_an_email_and_others_do_not(world, new_world, outbox, ask_approval):
    wanted = sorted(with_email(world.person(role)) for role in ("admin", "approver"))
    with_email(world.person("viewer"))
    with_email(new_world().person())
    item = ask_approval(title="Refund\r\nBcc: other@shop.test")
    eventually(lambda: not item.notifications.exclude(status="sent").exists())
    assert sorted(address for message in outbox for address in message.recipients()) == wanted
    assert outbox[0].subject == "[Interlock] Approval needed: Refund[U+000D] Bcc: other@shop.test"
    assert item.url in outbox[0].body


def test_an_email_that_cannot_be_delivered_fails_visibly(world, outbox, ask_approval, monkeypatch):
    monkeypatch.setattr(notifications, "RETRY_SECONDS", ())
    with_email(world.person())
    with (
        MockApi() as silent,
        override_settings(
            MAILERS={"default": {"OPTIONS": {"host": "127.0.0.1", "port": silent.server.server_port, "timeout": 0.1}}}
        ),
    ):
        item = ask_approval()
        assert "timed out" in eventually(item.notifications.filter(status="failed").first).error
