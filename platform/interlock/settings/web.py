"""Django itself: apps, hosts, middleware, templates and REST."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from interlock.settings.home import env, origin, setting, signing_key

DEBUG = False
SECRET_KEY = setting("INTERLOCK_SESSION_KEY", "", "32 or more characters", lambda key: len(key) >= 32) or signing_key()

# Where people and agents reach this installation. Without it, links name the address that `serve` listens on.
PUBLIC_URL = origin("INTERLOCK_PUBLIC_URL")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.str("INTERLOCK_ALLOWED_HOSTS", "").replace(",", " ").split()]
SILENCED_SYSTEM_CHECKS = ["mail.W001"]  # Email is optional.
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$", r"^demo/"]  # Reached directly, not through the proxy.
    # HSTS for subdomains and preloading are the domain owner's choice.
    SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]
    # Registration takes a plain http redirect for loopback alone, which desktop clients need.
    SILENCED_SYSTEM_CHECKS += ["oauth2_provider.W008"]

INSTALLED_APPS = [
    "interlock",
    "apps.gateway",
    "apps.console",
    "apps.insights",
    "apps.demo",
    "apps.operations",
    "apps.onboarding",
    "apps.agents",
    "apps.loop",
    "apps.oauth",
    "apps.rails",
    "apps.grounding",
    "apps.datastore",
    "apps.slack",
    "apps.workbench",
    "apps.upstreams",
    "apps.gate",
    "apps.inbox",
    "apps.runs",
    "apps.catalog",
    "apps.manifests",
    "apps.secrets",
    "apps.workspaces",
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.filters",
    "interlock.admin_config.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "rest_framework",
    "drf_spectacular",
    "oauth2_provider",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "apps.workspaces.middleware.static_files",
    "apps.workspaces.middleware.ContentSecurityPolicy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "apps.operations.middleware.KnownHosts",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "interlock.urls"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
# By name and address together, so that a stranger can't lock a person out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = "apps.workspaces.throttle.tries"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AXES_LOCKOUT_TEMPLATE = "workspaces/locked_out.html"

_PACKAGE = Path(__file__).resolve().parent.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside the package; a checkout has them at the top.
        "DIRS": [_PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parents[1] / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True

TIME_ZONE = setting("INTERLOCK_TIME_ZONE", "UTC", "like Europe/Oslo", lambda name: name in available_timezones())
USE_I18N = False

DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20  # A body, not counting its files.
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["apps.workspaces.rest.PersonToken"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "UNICODE_JSON": False,  # Half of a surrogate pair, which an API's reply may hold, can only be sent escaped.
    "DEFAULT_PARSER_CLASSES": [
        "apps.workspaces.rest.JsonParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_PAGINATION_CLASS": "apps.workspaces.rest.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "apps.workspaces.rest.explain",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Interlock",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # Leaves each enum beside its field, where many `status` fields can't clash.
}
