"""What every REST view shares: a person's token, paging and errors."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework import authentication, exceptions, pagination, parsers
from rest_framework.response import Response

from apps.base.errors import Conflict, NotFound, Refused
from apps.base.jsons import DEEPEST_NESTING, is_deeper
from apps.workspaces import tokens
from apps.workspaces.models import Token


class PersonToken(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, Token]:
        token = tokens.find(key)
        if token is None:
            raise exceptions.AuthenticationFailed("This token is unknown, revoked or expired.")
        if token.user is None:
            raise exceptions.AuthenticationFailed("An agent's token works at /mcp only. REST needs a person's token.")
        return token.user, token


class JsonParser(parsers.JSONParser):
    def parse(self, stream: Any, *args: Any, **kwargs: Any) -> Any:
        with suppress(RecursionError):
            if not is_deeper(body := super().parse(stream, *args, **kwargs)):
                return body
        raise exceptions.ParseError(f"The body is nested more than {DEEPEST_NESTING} levels deep.")


class Pages(pagination.CursorPagination):
    """Cursors keep the last page of a long history as cheap as the first."""

    ordering = "-id"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "There is no such address. /api/v1/openapi.json lists them."}, status=404)
    return page_not_found(request, exception)


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refused):
        status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 400
        return Response({"detail": str(error)}, status=status)
    if isinstance(error, RequestDataTooBig):
        return Response({"detail": f"The body is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes."}, 413)
    from rest_framework.views import exception_handler  # That module imports this one while it loads.

    return exception_handler(error, context)
