"""Promises about the admin as a whole. They hold for pages that other apps add, too."""

import csv
import io
import json
import re
from tempfile import NamedTemporaryFile

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from apps.catalog.models import Action
from apps.runs import journal
from apps.secrets import vault
from apps.workspaces import audit, members, openapi, services
from apps.workspaces.models import AuditEntry, Tenant
from apps.workspaces.scoped_admin import ScopedAdmin
from tests.support.asking import approval, new_run, question, unknown
from tests.support.pages import crawl


def fill(world, word):
    with NamedTemporaryFile("w", suffix=".json") as spec:
        listing = {"get": {"operationId": word, "responses": {"200": {"description": word}}}}
        json.dump({"openapi": "3.0.3", "info": {"title": word, "version": "1"}, "paths": {f"/{word}": listing}}, spec)
        spec.flush()
        world.command("import_spec", spec.name, "--name", word)
    world.manifest(word, application=word, secrets={word: "read", f"{word}_missing": "read"})
    tenant = world.tenant(word)
    world.agent(word, tenant=word, label=word)
    vault.save(world.workspace.pk, word, f"value-of-{word}", actor=word, tenant_id=tenant.pk)
    members.invite(world.workspace, word, "viewer", actor=world.person())
    services.set_role(world.workspace, services.ensure_user(f"{word}-{world.workspace}")[0], "viewer", actor=word)
    run = new_run(world, word, tenant=tenant)
    journal.record(run, word, "completed", input={word: word})
    return approval(world, word, run=run), question(world, word, run=run), unknown(world, run=run)


@pytest.mark.parametrize("role", ["viewer", "admin"])
def test_every_link_works_and_no_page_shows_another_workspace_or_a_secret(world, new_world, role):
    other = new_world()
    fill(world, "ours")
    fill(other, "theirs")
    pages = crawl(world.web(world.person(role)))
    assert len(pages) > 25
    for path, text in pages.items():
        assert not re.search(f"theirs|{other.workspace}|value-of-", text), path


def test_no_address_reaches_a_row_of_another_workspace(world, new_world):
    other, web, tried = new_world(), world.web(), 0
    fill(other, "theirs")
    web.get("/admin/")
    assert admin.site.check(None) == []
    for model, model_admin in admin.site._registry.items():
        assert isinstance(model_admin, ScopedAdmin) or model._meta.label == "auth.User", model
        row = (
            hasattr(model, "workspace_path")
            and model.objects.filter(**{model.workspace_path: other.workspace.pk}).first()
        )
        if not row:
            continue
        listing = model_admin.url("changelist")
        own = [
            route.path
            for _, route in model_admin.routes()
            if route.path.startswith("<pk>") and route.path.count("<") == 1
        ]
        for path in ("<pk>/change/", "<pk>/delete/", "<pk>/history/", *own, f"?workspace={other.workspace.pk}"):
            for send in (web.get, web.post):
                reply = send(listing + path.replace("<pk>", str(row.pk)))
                assert reply.status_code != 200 or ("?" in path and "theirs" not in reply.text), (model, path)
                tried += 1
        assert type(row).objects.filter(pk=row.pk).exists()
    assert tried > 60
    found = web.get("/admin/autocomplete/", {"app_label": "runs", "model_name": "run", "field_name": "tenant"})
    assert found.json()["results"] == []


def test_a_role_counts_only_in_its_own_workspace(world, new_world):
    other, person = new_world(), world.person("admin")
    services.set_role(other.workspace, person, "viewer", actor="test")
    item, *_ = fill(other, "theirs")
    web, there = world.web(person), {"workspace": other.workspace.pk}
    before = AuditEntry.objects.filter(**there).count()
    assert web.get(item.url).status_code == 200
    assert "theirs" not in web.get("/admin/secrets/secret/").text + web.get("/admin/workspaces/token/").text
    for path, posted in {
        f"inbox/item/{item.pk}/decide/": {"decision": "approve"},
        f"runs/run/{item.run_id}/cancel/": {},
        f"workspaces/workspace/{other.workspace.pk}/change/": {"rails_enabled": "on"},
        f"connect/?workspace={other.workspace.pk}": {"rails": "on"},
        "workspaces/tenant/add/": {"name": "x"},
        "workspaces/token/add/": {"label": "x"},
        "workspaces/membership/invite/": {"name": "x", "role": "admin"},
        "secrets/secret/add/": {"alias": "x", "value": "long enough"},
    }.items():
        assert web.post(f"/admin/{path}", {**there, **posted}).status_code in (200, 403), path
    assert AuditEntry.objects.filter(**there).count() == before


def test_pages_make_as_many_queries_when_full_as_when_nearly_empty(world):
    item, *_ = fill(world, "first")
    web, api = world.web(), {"Authorization": world.rest().headers["Authorization"]}
    lists = [
        "inbox/item",
        "runs/run",
        "secrets/secret",
        *(f"workspaces/{n}" for n in ("token", "membership", "auditentry")),
    ]
    paths = ["/admin/", item.url, f"/admin/runs/run/{item.run_id}/change/", *(f"/admin/{name}/" for name in lists)]
    paths += [f"/api/v1/{name}/" for name in ("inbox", "runs", f"runs/{item.run_id}", "secrets", "tokens", "members")]

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            assert web.get(path, headers=api).status_code == 200
        return len(made)

    few = {path: queries(path) for path in paths}
    for number in range(4):
        fill(world, f"more{number}")
        journal.record(item.run, "read", "completed")
        new_run(world, parent=item.run, status="completed")
    assert {path: queries(path) for path in paths} == few


def test_pages_carry_a_content_security_policy_and_cannot_be_framed(world):
    for path in ("/admin/", "/admin/login/", question(world).url):
        headers = world.web().get(path, follow=True).headers
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert "unsafe-inline" not in re.search("script-src[^;]+", headers["Content-Security-Policy"])[0]


def test_a_refusal_comes_back_on_the_form_and_changes_nothing(world):
    web, path = world.web(), f"/admin/workspaces/workspace/{world.workspace.pk}/change/"
    page = web.post(path, {"rails_enabled": "on", "approval_days": "-3"}).text
    assert "more than 0" in page
    assert 'value="-3"' in page
    assert world.rest().get("workspace/").json()["rails_enabled"] is False
    web.post(path, {"rails_enabled": "on", "approval_days": ""})
    changed = world.rest().patch("workspace/", json={"approval_days": 2}).json()
    assert changed == {"name": world.workspace.name, "rails_enabled": True, "approval_days": 2}


def test_a_tenant_with_history_cannot_be_deleted(world):
    api = world.rest()
    used, unused = (api.post("tenants/", json={"name": name}).json()["id"] for name in ("used", "unused"))
    new_run(world, tenant=Tenant.objects.get(pk=used))
    refused, offered = (world.web().get(f"/admin/workspaces/tenant/{pk}/delete/").text for pk in (used, unused))
    assert "can't be deleted" in refused
    assert [">Delete</button>" in page for page in (refused, offered)] == [False, True]
    assert [api.delete(f"tenants/{pk}/").status_code for pk in (used, unused)] == [409, 204]


def test_long_lists_are_paged_to_their_end(world):
    Tenant.objects.bulk_create(Tenant(workspace=world.workspace, name=f"t{n:03}") for n in range(101))
    web = world.web()
    pages = [web.get(f"/admin/workspaces/tenant/?p={number}").text for number in (1, 2, 3)]
    assert [re.findall(r">(t\d{3})<", page)[-1] for page in pages] == ["t049", "t099", "t100"]
    assert web.get("/admin/workspaces/tenant/?p=0", follow=True).text.count(">t0") <= 50
    assert [">Next<" in page for page in pages] == [True, True, False]


def test_the_audit_log_exports_as_text_that_a_spreadsheet_will_not_run(world):
    actors = ["=1+1", " +1", "-1", "@a", "\t=1", 'é,"x"\ny']
    for actor in actors:
        audit.record("odd.thing", world.workspace, actor=actor, workspace_id=world.workspace.pk)
    by_rest = world.rest("viewer").get("audit/export/?action=odd.thing").content
    assert world.web().get("/admin/workspaces/auditentry/export/?q=odd.thing").getvalue() == by_rest
    rows = list(csv.DictReader(io.StringIO(by_rest.decode("utf-8-sig"), newline="")))
    assert [row["actor"] for row in reversed(rows)] == [*(f"'{actor}" for actor in actors[:-1]), actors[-1]]


def test_the_openapi_document_is_valid_and_interlock_imports_it(world, tmp_path):
    openapi.document.cache_clear()
    GENERATOR_STATS.reset()
    document = world.rest().get("openapi.json").json()
    assert not GENERATOR_STATS, [*GENERATOR_STATS._warn_cache, *GENERATOR_STATS._error_cache]
    validate_schema(document)
    (tmp_path / "interlock.json").write_text(json.dumps(document))
    world.command("import_spec", tmp_path / "interlock.json")
    imported = Action.objects.filter(source__workspace=world.workspace).values_list("operation_id", flat=True)
    described = {operation["operationId"] for path in document["paths"].values() for operation in path.values()}
    assert set(imported) == described >= {"inbox_approve_create", "runs_create", "secrets_create"}


def test_an_unknown_rest_address_is_answered_in_json_and_a_missing_slash_is_still_added(world):
    unknown = world.rest().get("inboxes/")
    assert (unknown.status_code, "openapi.json" in unknown.json()["detail"]) == (404, True)
    assert world.rest().get("inbox").headers["location"] == "/api/v1/inbox/"
    assert "text/html" in world.web().get("/nowhere/")["content-type"]
