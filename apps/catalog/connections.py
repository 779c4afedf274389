"""Checking where a source is and which credentials it presents."""

import re
from collections.abc import Mapping
from urllib.parse import urljoin, urlsplit

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.egress.addresses import origin
from apps.secrets import aliases

HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,64}"


def base_url(url: str) -> str:
    url = url.strip()
    if re.search(r"[\s{}?#]", url) or not url.isprintable() or len(url) > 2000:
        raise Refused("A base URL has no query, fragment, space or unfilled {variable}, and at most 2,000 characters.")
    origin_of(url)
    return url.rstrip("/")


def origin_of(url: str) -> str:
    try:
        return origin(url)
    except ValueError as error:
        raise Refused(f"That address can't be used. {error}") from None


def origins_of(urls: list[str]) -> list[str]:
    return sorted(set(map(origin_of, urls)))


def declared_url(server: str, spec_url: str) -> str:
    """The spec's own server, or "" if that is not a whole address. A relative one starts where the spec was found."""
    try:
        return base_url(urljoin(spec_url, server or "/") if spec_url else server)
    except Refused, ValueError:
        return ""


def chosen_url(given: str, base_path: str) -> str:
    """A bare host keeps the path that the spec declares apart from any host."""
    url = base_url(given)
    return url if urlsplit(url).path or "{" in base_path else base_url(url + base_path)


def schemes_for(credentials: Mapping[str, str], declared: JsonObject) -> JsonObject:
    """The spec's security schemes, and any of ours that the credentials use."""
    schemes = dict(declared)
    for name in credentials:
        if not (scheme := declared.get(name) or own_scheme(name)):
            choices = ", ".join([*(each for each in declared if not own_scheme(each)), "bearer", "basic"])
            raise Refused(f"{name!r} is not a security scheme of this spec. Use {choices} or header:NAME.")
        schemes[name] = scheme
    return schemes


def own_scheme(name: str) -> JsonObject | None:
    if header := re.fullmatch(f"header:({HEADER_NAME})", name):
        return {"type": "apiKey", "in": "header", "name": header[1]}
    return {"type": "http", "scheme": name} if name in ("bearer", "basic") else None


def parse_pairs(entries: list[str], form: str) -> dict[str, str]:
    """`form` reads like SCHEME=ALIAS. A bad entry is not repeated back, since it may be a secret typed by mistake."""
    pairs = [[part.strip() for part in entry.split("=", 1)] for entry in entries]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise Refused(f"Write each one as {form}.")
    found = {name: value for name, value in pairs}  # noqa: C416
    if any(found[name] != value for name, value in pairs):
        raise Refused(f"The same {form.partition('=')[0].lower()} is given twice.")
    return found


def check_aliases(workspace_id: int, credentials: Mapping[str, str]) -> None:
    if not all(re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}", alias) for alias in credentials.values()):
        raise Refused(
            "A credential is the alias of a secret: up to 128 letters, digits, underscores, dots and hyphens."
        )
    for use in aliases.uses(workspace_id) if credentials else ():
        if not use.reserved and use.alias in credentials.values():
            raise Refused(f"The secret {use.alias!r} is open to {use.user}. A source's credential needs its own alias.")
