import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.catalog import services
from apps.grounding import indexes, model_files, playground
from apps.grounding.models import FocusRecord
from apps.grounding.ranking.encoder import Encoder
from tests.support import machine, specs
from tests.support.clients import ToolError


def test_a_token_without_an_agent_has_the_five_tools_and_they_navigate(agent):
    names = {"focus", "list_entities", "explore_entity", "resolve_path", "record_outcome"}
    assert agent.tools() == {f"sioma_{name}" for name in names}
    assert "customer" in [each["id"] for each in agent.call("sioma_list_entities")["entities"]]
    assert agent.call("sioma_explore_entity", entityId="Customers")["actions"]
    [hop] = agent.call("sioma_resolve_path", **{"from": "customer", "to": "invoice"})["hops"]
    assert hop["path"] == "/customers/{customer_id}/invoices"


def test_the_context_holds_every_required_input_and_exactly_the_listed_operations(agent):
    result = agent.call("sioma_focus", intent="refund invoice in_204")
    text = result["systemText"]
    assert result["operations"][0] == {
        "source": "billing",
        "operationId": "refundInvoice",
        "method": "POST",
        "path": "/invoices/{invoice_id}/refund",
    }
    for needed in ("https://shop.test/v1", "invoice_id*", "amount* integer", "reason* duplicate|fraud", "city: string"):
        assert needed in text
    described = [line.split()[1:3] for line in text.splitlines() if line.startswith("- ")]
    assert described == [[each["method"], each["path"]] for each in result["operations"]]
    assert not result["verified"]


def test_a_body_that_contains_itself_is_described_briefly(world):
    steps = [
        specs.thing(f"left{n}", "right", **{f"left{n}": specs.ref("Rule"), "right": specs.ref("Rule")})
        for n in range(30)
    ]
    body = specs.thing("rule", "extra", rule=specs.ref("Rule"), extra={"type": "array", "items": True})
    paths = {"/filters": {"post": specs.operation("createFilter", body=body, summary="Create a filter \ud800")}}
    specs.import_spec(world, specs.spec(paths, {"Rule": {"oneOf": steps}}))
    text = world.agent().call("sioma_focus", intent="create a filter")["systemText"]
    assert "right: Rule" in text
    assert "extra*" in text
    assert len(text) < 1000


def test_a_name_brings_a_search_and_an_id_brings_no_look_up(served):
    assert served("show the invoices of Maria Lopez")[:2] == ["listInvoices", "searchCustomers"]
    assert "searchCustomers" not in served("show the invoices of customer 41")


def test_look_ups_come_in_call_order_and_say_what_they_feed(agent):
    result = agent.call("sioma_focus", intent="refund the latest invoice of the customer Maria Lopez")
    order = [each["operationId"] for each in result["operations"]]
    assert order[:3] == ["refundInvoice", "searchCustomers", "listInvoices"]
    assert "= [].id of listInvoices" in result["systemText"]


def test_a_list_that_must_be_narrowed_to_its_owner_brings_the_owners_look_up(world, spec, served):
    del spec["paths"]["/customers/{customer_id}/invoices"], spec["paths"]["/customers/search"]
    invoices = specs.operation(
        "listInvoices", specs.many(specs.ref("Invoice")), query=["customer"], summary="List invoices"
    )
    spec["paths"]["/invoices"] = {"get": invoices}
    specs.import_spec(world, spec, "billing")
    got = served("Refund the latest invoice of the customer books@example.com.")
    assert got[:3] == ["refundInvoice", "listCustomers", "listInvoices"]


def test_the_same_change_in_two_apis_is_a_question_unless_one_is_named(world, spec, agent):
    specs.import_spec(world, spec, "legacy")
    asked = agent.call("sioma_focus", intent="create a customer", sessionId="chat")
    assert {option["source"] for option in asked["options"]} == {"billing", "legacy"}
    for intent in ("legacy", "create a customer in legacy"):
        first = agent.call("sioma_focus", intent=intent, sessionId="chat")["operations"][0]
        assert (first["source"], first["operationId"]) == ("legacy", "createCustomer")


def test_a_compound_intent_is_served_across_sources(world, served):
    pages = {"/pages": {"post": specs.operation("createPage", summary="Create a wiki page")}}
    specs.import_spec(world, specs.spec(pages), "wiki")
    got = served("cancel subscription 7, get the sales report and then add a wiki page")
    assert got[:3] == ["cancelSubscription", "salesReport", "createPage"]


@pytest.mark.parametrize(
    "intent",
    [
        "what's the weather in Lisbon?",
        "play some jazz",
        "???",
        "delete an invoice",
        "list the shipments",
        "update a customer",
        "don't refund invoice 7",
        "invoice 7 must not be refunded",
        "invoice 7 was late, but don't refund it",
        "invoice 7: do not refund it",
        "you must not refund invoice 7",
        "we won't refund invoice 7",
        "the agent must not refund invoice 7",
        "dont refund invoice 7",
        "no need to refund invoice 7",
        "I don't want invoice 7 refunded",
        "the customer is happy so do not refund invoice 7",
        "customer 5 complained. Do not cancel the subscription",
        "cancel invoice 7",
        " ".join(f"w{a}{b}x" for a in "abcdefghij" for b in "klmnopqrst"),
        "create a subscription",
        "rename invoice 7",
    ],
)
def test_what_the_api_cannot_do_gets_none(agent, intent):
    result = agent.call("sioma_focus", intent=intent)
    assert (result["status"], result["operations"]) == ("none", [])


@pytest.mark.parametrize(
    "intent",
    [
        "subscription 7 needs to be cancelled",
        "is there a way to cancel subscription 7?",
        "could you get subscription 7 cancelled",
        "subscription 7 was a mistake, so cancel it",
        "we don't need subscription 7 any more",
        "don't forget to cancel subscription 7",
        "the customer has left the country, cancel subscription 7",
        "the system shall be able to cancel subscription 7",
    ],
)
def test_a_hint_or_a_wish_is_read_as_the_command_that_it_stands_for(served, intent):
    assert served(intent)[0] == "cancelSubscription"


@pytest.mark.parametrize(
    "intent",
    [
        "list the subscriptions that should be cancelled",
        "which subscriptions can be cancelled?",
        "is subscription 4 cancelled?",
    ],
)
def test_a_condition_on_a_list_is_not_read_as_a_command(served, intent):
    assert served(intent)[0] == "listSubscriptions"


@pytest.mark.parametrize(
    "intent",
    [
        "cancel subscription 4: then list the customers",
        "don't refund invoice 7, I need the list of customers",
        "I can't find the customers",
    ],
)
def test_a_request_is_heard_after_a_colon_or_a_negation(served, intent):
    got = served(intent)
    assert {"listCustomers", "searchCustomers"} & set(got[:2])
    assert "refundInvoice" not in got


def test_a_change_that_is_not_granted_is_not_replaced_by_another(world, source, served):
    narrow = world.agent(flows=["listInvoices", "refundInvoice"])
    assert served("refund invoice 7", who=narrow)[0] == "refundInvoice"
    assert served("cancel subscription 4", who=narrow) == served("cancel it", who=narrow) == []


def test_a_made_up_label_is_not_taken_for_a_foreign_subject(served):
    assert served("cancel the purple-giraffe-safari subscription")[0] == "cancelSubscription"


def test_a_field_inside_a_wrapped_body_finds_its_operation(world, served):
    def changing(name, field):
        inner = {"type": "object", "properties": {field: {"type": "string"}}}
        return {"patch": specs.operation(name, body={"type": "object", "properties": {"data": inner}})}

    paths = {"/boxes/{id}": changing("updateBox", "colour"), "/crates/{id}": changing("updateCrate", "weight")}
    specs.import_spec(world, specs.spec(paths), "store")
    assert served("change the weight of 7")[0] == "updateCrate"
    assert served("change the colour of 7")[0] == "updateBox"


def test_the_end_of_a_long_intent_is_heard_or_the_intent_is_refused(world, served):
    assert "salesReport" in served("list the customers. " * 99 + "Get the sales report")
    with pytest.raises(ToolError, match="at most 100 sentences"):
        served("list the customers. " * 100 + "Get the sales report")
    padding = " ".join(f"zq{a}{b}" for a in "abcdef" for b in "aeiou")
    [clause] = playground.attempt(world.workspace.pk, f"list the {padding} customers zzz")["clauses"]
    assert clause["unknownWords"][-1] == "zzz"


def test_an_empty_workspace_says_so(world):
    assert "No API is available" in world.agent().call("sioma_focus", intent="list customers")["systemText"]


@pytest.mark.parametrize("reply", ["the shipment", "I meant the shipment", "cancelShipment", "{label}", "{number}"])
def test_an_answer_in_the_same_session_settles_a_question(agent, served, reply):
    asked = agent.call("sioma_focus", intent="cancel it", sessionId="chat")
    options = [each["operationId"] for each in asked["options"]]
    assert (asked["status"], asked["operations"]) == ("ask", [])
    assert sorted(options) == ["cancelShipment", "cancelSubscription"]
    place = options.index("cancelShipment")
    reply = reply.format(label=asked["options"][place]["label"], number=place + 1)
    assert served(reply, sessionId="chat")[0] == "cancelShipment"


def test_a_question_binds_neither_another_caller_nor_a_new_request(world, agent, served):
    agent.call("sioma_focus", intent="cancel it", sessionId="chat")
    assert served("1", who=world.agent(), sessionId="chat") == []
    assert served("list subscriptions", sessionId="chat")[0] == "listSubscriptions"


def test_a_session_gets_suggestions_along_declared_relations(agent):
    assert agent.call("sioma_focus", intent="create a customer")["suggestions"] == []
    [suggestion] = agent.call("sioma_focus", intent="create a customer", sessionId="chat")["suggestions"]
    assert (suggestion["entityId"], suggestion["operationId"]) == ("invoice", "listInvoices")


def test_hidden_and_ungranted_operations_are_never_served(world, source, served):
    intent = "show the invoices of Maria Lopez"
    assert served(intent, who=world.agent(flows=["listInvoices"])) == ["listInvoices"]
    assert served(intent, who=world.agent(sources=["other"])) == []
    explored = world.agent(flows=["getCustomer"]).call("sioma_explore_entity", entityId="customer")
    assert [action["operationId"] for action in explored["actions"]] == ["getCustomer"]
    services.edit_actions(source.actions.filter(operation_id="searchCustomers"), actor="test", hidden=True)
    got = served(intent)
    assert got[0] == "listInvoices"
    assert "searchCustomers" not in got


def test_synonyms_teach_a_company_its_own_words(source, served):
    assert served("zorp 12") == served("list the whales") == []
    services.edit_actions(source.actions.filter(operation_id="refundInvoice"), actor="test", synonyms=["zorp"])
    services.edit_entity(source.entities.get(slug="subscription"), actor="test", synonyms=["whale"])
    assert served("zorp 12")[0] == "refundInvoice"
    assert served("list the whales")[0] == "listSubscriptions"


def test_a_secret_in_an_intent_is_not_stored(world, agent):
    world.command("set_secret", "key", stdin="hunter2-hunter2")
    record = agent.call("sioma_focus", intent="create a customer with hunter2-hunter2")["recordId"]
    assert "hunter2" not in FocusRecord.objects.get(pk=record).intent


@pytest.mark.parametrize("intent", ["", "   ", "x" * 4001])
def test_a_blank_or_endless_intent_is_refused(agent, intent):
    with pytest.raises(ToolError, match="intent"):
        agent.call("sioma_focus", intent=intent)


def test_any_text_gets_an_answer(world, source):
    pieces = [
        "cancel",
        "it",
        "and",
        ",",
        "the",
        "Maria",
        "'s",
        '"',
        "by",
        "as well as",
        "7",
        "a/b",
        "who",
        "called",
        ".",
    ]

    @settings(max_examples=150)
    @given(
        st.lists(st.sampled_from(pieces) | st.text(max_size=6), min_size=1, max_size=9).map(" ".join).filter(str.strip)
    )
    def check(intent):
        result = playground.attempt(world.workspace.pk, intent)
        assert bool(result["operations"]) == (result["status"] == "serve")

    check()


def test_a_restart_embeds_no_operation_and_a_reimport_only_what_changed(world, spec, served, monkeypatch):
    embedded, many = [], Encoder.many
    monkeypatch.setattr(Encoder, "many", lambda self, texts: embedded.extend(texts) or many(self, texts))
    indexes._catalogs.clear()
    indexes.warm()
    assert served("get the stock report")[0] == "stockReport"
    assert embedded == []
    spec["paths"]["/reports/stock"]["get"]["summary"] = "Get the warehouse stock report"
    specs.import_spec(world, spec, "billing")
    assert embedded == ["Get the warehouse stock report", "warehouse"]


def test_a_missing_model_is_named_and_a_folder_can_supply_it(world, spec, tmp_path):
    from django.test import override_settings

    with override_settings(MODEL_DIR=str(tmp_path)):
        assert world.agent().call("sioma_focus", intent="list customers")["status"] == "none"  # Nothing to rank yet.
        specs.import_spec(world, spec)
        with pytest.raises(ToolError, match=r"INTERLOCK_MODEL_DIR .* lacks onnx/model_quantized.onnx"):
            world.agent().call("sioma_focus", intent="list customers")
        (tmp_path / "onnx").mkdir()
        for name in model_files.FILES:
            (tmp_path / name).symlink_to(model_files._fetched(name))
        assert world.agent().call("sioma_focus", intent="list customers")["status"] == "serve"


def test_gitea_opens_an_issue_and_asks_which_thing_to_delete(world):
    specs.import_spec(world, machine.data_folder("specs/gitea.json"), "gitea")
    result = world.agent().call("sioma_focus", intent="open an issue about the broken login page")
    assert result["operations"][0]["operationId"] == "issueCreateIssue"
    assert "title*" in result["systemText"]
    assert world.agent().call("sioma_focus", intent="delete it")["status"] == "ask"
