"""How a client becomes known: it registers (RFC 7591), or its id is the URL of its Client ID Metadata Document.

Anyone may register, since a client can do nothing until an admin agrees.
"""

import re
import secrets
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import pydantic
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from oauth2_provider.generators import generate_client_id
from oauth2_provider.models import Application

from apps.base.errors import Refused, describe
from apps.base.jsons import JsonObject
from apps.base.threads import release_connection
from apps.egress import door
from apps.egress.messages import EgressError, Request

GRANT_TYPES = ["authorization_code", "refresh_token"]
LARGEST_REGISTRATION = 16 * 1024
MOST_UNUSED_CLIENTS = 1000
FETCH_SECONDS = 10

AuthMethod = Literal["none", "client_secret_basic", "client_secret_post"]


def _safe_to_send_a_code_to(uri: str) -> str:
    parts = urlsplit(uri)
    if not uri.isascii() or not uri.isprintable() or " " in uri or "\\" in uri or "@" in parts.netloc:
        raise ValueError("it must be a plain ASCII address, without spaces or a user name")
    if parts.scheme == "http" and parts.hostname not in ("127.0.0.1", "::1", "localhost"):
        raise ValueError("it must use https, unless it is on the client's own computer")
    return uri


class Metadata(pydantic.BaseModel):
    redirect_uris: list[Annotated[str, pydantic.AfterValidator(_safe_to_send_a_code_to)]] = pydantic.Field(min_length=1)
    client_name: str | None = pydantic.Field(None, max_length=255, pattern=r"^[^\x00]*$")
    token_endpoint_auth_method: AuthMethod = "client_secret_basic"
    grant_types: list[str] = GRANT_TYPES


class Document(Metadata):
    client_id: str
    token_endpoint_auth_method: Any = "none"
    token_endpoint_auth_methods_supported: list[str] = []


def register(body: bytes) -> JsonObject:
    metadata = _read(Metadata, body)
    secret, public = secrets.token_urlsafe(32), metadata.token_endpoint_auth_method == "none"
    client = _store(metadata, Application.RegistrationSource.DCR, generate_client_id(), secret, public=public)
    return {
        **metadata.model_dump(exclude_none=True),
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        **({} if public else {"client_secret": secret, "client_secret_expires_at": 0}),
    }


def fetch(url: str) -> None:
    """Store the client whose id is this URL, as its document describes it now."""
    if not re.fullmatch(r"https://[^/?#]+/[^#]+", url) or re.search(r"[^!-~]|/\.\.?(/|\?|$)|.{256}", url):
        raise Refused("A client's id must be a plain https address with a path, of up to 255 characters.")
    release_connection()
    try:
        request = Request("GET", url, {"Accept": "application/json"}, writes=False)
        response = door.send(request, seconds=FETCH_SECONDS, limit=LARGEST_REGISTRATION + 1)
        if response.status != 200:
            raise Refused(f"Its address answered with status {response.status}.")
        document = _read(Document, response.body)
        if document.client_id != url:
            raise Refused("Its client_id is not its own address.")
        if "none" not in (document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported):
            raise Refused("Its token_endpoint_auth_method must be none.")
        _store(document, Application.RegistrationSource.CIMD, url, secrets.token_urlsafe(32), public=True)
    except (EgressError, Refused) as error:
        raise Refused(f"The client's metadata document can't be used. {error}") from None


def _read[M: Metadata](shape: type[M], body: bytes) -> M:
    if len(body) > LARGEST_REGISTRATION:
        raise Refused(f"A client's metadata may be up to {LARGEST_REGISTRATION:,} bytes.")
    try:
        metadata = shape.model_validate_json(body)
    except pydantic.ValidationError as error:
        raise Refused(describe(error)) from None
    if "authorization_code" not in metadata.grant_types:
        raise Refused("Only the authorization_code grant is offered. An unattended client uses an agent's token.")
    return metadata


def _store(metadata: Metadata, source: str, client_id: str, secret: str, *, public: bool) -> Any:
    fields = {
        "name": metadata.client_name or "An unnamed client",
        "redirect_uris": " ".join(metadata.redirect_uris),
        "client_type": Application.CLIENT_PUBLIC if public else Application.CLIENT_CONFIDENTIAL,
        "authorization_grant_type": Application.GRANT_AUTHORIZATION_CODE,
        "registration_source": source,
        # A random secret gains nothing from a slow hash, and strangers could keep the server busy computing one.
        "client_secret": PBKDF2PasswordHasher().encode(secret, secrets.token_hex(16), iterations=1),
    }
    try:
        Application(**fields).clean()
    except ValidationError as error:
        raise Refused(f"redirect_uris: {' '.join(error.messages)}") from None
    client, _ = Application.objects.update_or_create(client_id=client_id, defaults=fields)
    # Making room rather than refusing, so that a flood can't keep real clients out once it has stopped.
    _unused().filter(pk__in=list(_unused().order_by("-pk").values_list("pk", flat=True)[MOST_UNUSED_CLIENTS:])).delete()
    return client


def _unused() -> QuerySet[Any]:
    return Application.objects.filter(connections=None)  # type: ignore[no-any-return]
