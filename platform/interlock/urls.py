"""Every app's `urls.py` is mounted at the root, and its `api.py` under /api/v1/."""

from importlib import import_module
from importlib.util import find_spec

from django.conf import settings
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView


def _routes(module: str) -> list[URLPattern | URLResolver]:
    names = [f"{app}.{module}" for app in settings.INSTALLED_APPS if app.startswith("apps.")]
    return [route for name in names if find_spec(name) for route in import_module(name).urlpatterns]


admin.autodiscover()

handler404 = "apps.workspaces.rest.not_found"
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("api/v1/", include(_routes("api"))),
    *_routes("urls"),
    path("admin/", admin.site.urls),
]
