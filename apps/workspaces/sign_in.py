"""One-time links that let a person choose a password. There is never a default one."""

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from apps.base.links import public_url


def link_for(user: User) -> str:
    key = urlsafe_base64_encode(str(user.pk).encode())
    return public_url(reverse("welcome", "apps.workspaces.urls", [key, default_token_generator.make_token(user)]))


def first_link() -> str | None:
    """A link for the operator, for as long as no superuser has a password."""
    operators = list(User.objects.filter(is_superuser=True, is_active=True))
    if any(user.has_usable_password() for user in operators):
        return None
    if not operators:
        # A workspace member who happens to be called admin must not become the operator.
        name = "operator" if User.objects.filter(username="admin").exists() else "admin"
        operators = [User.objects.create_superuser(name)]
    return link_for(operators[0])
