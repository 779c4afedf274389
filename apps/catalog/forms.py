from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from apps.base.errors import Refused
from apps.catalog import connections, importing, specs
from apps.catalog.models import Action, Entity, Relation, Source
from apps.workspaces import access


class Lines(forms.CharField):
    """A list, typed one item to a line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea({"rows": 2}), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PlainForm(forms.Form):
    def attempt(self, work: Any) -> Any:
        """Run `work(**cleaned_data)` if the form is valid. A refusal becomes the form's error, and the result None."""
        try:
            return (work(**self.cleaned_data) or True) if self.is_valid() else None
        except Refused as refusal:
            self.add_error(None, str(refusal))
            return None


def spec_from(file: UploadedFile[bytes] | None, url: str, options: importing.Options, actor: object) -> specs.Spec:
    if bool(file) == bool(url):
        raise Refused("Give either a file or a URL.")
    if file is None:
        return specs.from_url(url, private=options.private_network and access.is_operator(actor))
    return specs.from_bytes(file.read(specs.LARGEST_SPEC + 1), file.name or "spec")


class ImportForm(PlainForm):
    workspace = forms.ChoiceField()
    file = forms.FileField(
        required=False,
        help_text="OpenAPI 3.0, 3.1 or Swagger 2.0, in JSON or YAML. For a spec in several files, a ZIP of its folder. "
        "Arazzo workflows go here too.",
    )
    url = forms.CharField(label="Or its URL", required=False)
    name = forms.CharField(required=False, help_text="Flows are named after it. By default it comes from the file.")
    base_url = forms.CharField(label="Base URL", required=False, help_text="By default, the spec's first server.")
    private_network = forms.BooleanField(label="It is on a private or loopback address", required=False)
    ticket = forms.UUIDField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, workspaces: list[str], operator: bool, replacing: Source | None, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.fields["workspace"] = forms.ChoiceField(choices=[(name, name) for name in workspaces])
        if len(workspaces) == 1:
            self._fix("workspace", workspaces[0])
        if replacing:
            self._fix("name", replacing.name)
            self.fields["base_url"].help_text = "Leave it empty to keep the present one."
        if not operator:
            del self.fields["private_network"]

    def _fix(self, name: str, value: str) -> None:
        self.fields[name] = forms.CharField(widget=forms.HiddenInput, disabled=True)
        self.initial[name] = value


class SourceForm(PlainForm):
    """Each security scheme has a field for the alias of its secret."""

    def __init__(self, data: Any, source: Source, *, operator: bool) -> None:
        super().__init__(data)
        offered = source.schemes or {"bearer": connections.own_scheme("bearer")}
        self.schemes = {f"credential_{number}": name for number, name in enumerate(offered)}
        self.fields["base_url"] = forms.CharField(label="Base URL", required=False, initial=source.base_url)
        for key, name in self.schemes.items():
            kind = " ".join(filter(None, map(offered[name].get, ("type", "scheme", "in", "name"))))
            self.fields[key] = forms.CharField(
                label=f"Secret for {name}",
                required=False,
                initial=source.credentials.get(name),
                help_text=f"The alias of a secret, never its value. Sent as: {kind}.",
            )
        self.fields["other_credentials"] = Lines(
            help_text="For a scheme that the spec leaves out: bearer=ALIAS, basic=ALIAS or header:NAME=ALIAS."
        )
        self.fields["other_origins"] = Lines(
            initial=source.other_origins, help_text="Further hosts that may receive the credential, one to a line."
        )
        for name in ("idempotency_header", "tenants_share_credential", *["private_network"] * operator):
            column: Any = Source._meta.get_field(name)
            self.fields[name] = column.formfield(initial=getattr(source, name))

    def changes(self) -> dict[str, Any]:
        changes = dict(self.cleaned_data)
        credentials = {name: alias for key, name in self.schemes.items() if (alias := changes.pop(key))}
        others = connections.parse_pairs(changes.pop("other_credentials"), "SCHEME=ALIAS")
        return {**changes, "credentials": credentials | others}


class EntityForm(PlainForm):
    synonyms = Lines(help_text="What else people call it, one to a line.")


class ActionForm(PlainForm):
    review = forms.ChoiceField(
        label="Treat it as",
        required=False,
        choices=[
            ("", "What its method, name and scope say"),
            (Action.Review.READ, "A read, which runs unapproved"),
            (Action.Review.WRITE, "A write, which needs approval"),
        ],
        widget=forms.RadioSelect,
    )
    needs_two_approvers = forms.BooleanField(required=False)
    hidden = forms.BooleanField(label="Hidden from agents", required=False)
    synonyms = Lines(help_text="Other ways to ask for it, one to a line.")


class RelationForm(PlainForm):
    kind = forms.ChoiceField(choices=Relation.Kind.choices)
    to_entity = forms.ModelChoiceField(Entity.objects.none(), label="Entity")
    field = forms.CharField(label="Through the field", required=False, help_text="The field that holds the id.")

    def __init__(self, data: Any, entity: Entity) -> None:
        super().__init__(data)
        others = Entity.objects.filter(source=entity.source_id).defer("fields").order_by("slug")
        self.fields["to_entity"].queryset = others  # type: ignore[attr-defined]
