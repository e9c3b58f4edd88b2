"""What requests and answers are made of."""

import math
from copy import copy, deepcopy
from typing import Any

from django.http import FileResponse, QueryDict
from rest_framework import serializers
from rest_framework.exceptions import NotFound

from projects import files
from projects.errors import BadInput
from projects.labels import LABELS, parse_label
from projects.text import storable

MAX_DEPTH = 64
# They have no parts that know their parent.
_PLAIN = (
    *(serializers.CharField, serializers.BooleanField, serializers.ChoiceField),
    *(serializers.IntegerField, serializers.FloatField, serializers.UUIDField),
)


class Serializer(serializers.Serializer[Any]):
    """A body, a query or an answer. Its class name is its name in the schema."""

    # A serializer has attributes of these names too, which fields may replace.
    label: Any
    source: Any
    required: Any

    def get_fields(self) -> dict[str, Any]:
        """DRF makes each field anew, which takes longer than checking it."""
        return {
            name: copy(field) if isinstance(field, _PLAIN) else deepcopy(field)
            for name, field in self._declared_fields.items()
        }


class Number(serializers.IntegerField):
    """A whole number that fits a column on both databases."""

    def __init__(self, min_value: int = 0, max_value: int = 2**31 - 1, **options: Any) -> None:
        super().__init__(min_value=min_value, max_value=max_value, **options)


class PageText(serializers.CharField):
    """Text that a web page wrote. The caller cannot help what is in it, so it is made storable."""

    def __init__(self, **options: Any) -> None:
        options = {"allow_blank": True, "trim_whitespace": False, **options}
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> str:
        return storable(super().to_internal_value(data))


class Label(serializers.ChoiceField):
    """A risk label, in any case."""

    def __init__(self, **options: Any) -> None:
        super().__init__(LABELS, **options)

    def to_internal_value(self, data: Any) -> str:
        try:
            return parse_label(data if isinstance(data, str) else repr(data))
        except BadInput as error:
            raise serializers.ValidationError(str(error)) from None


def replaced_label() -> serializers.CharField:
    return serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="Your label that this corrects, or empty if it is your first answer. "
        "It is 412 if you have since given another. Left out, any is replaced.",
    )


class Box(serializers.ListField):
    """In a multipart body, it may also be one text: `40,300,120,36`."""

    def __init__(self, **options: Any) -> None:
        hint = "`[x, y, width, height]` in the screenshot's pixels."
        super().__init__(child=Number(), min_length=4, max_length=4, help_text=hint, **options)

    def to_internal_value(self, data: Any) -> list[int]:
        if isinstance(data, list) and len(data) == 1 and isinstance(data[0], str):
            data = data[0].strip("[] ").split(",")
        return super().to_internal_value(data)


def shown_box(**options: Any) -> serializers.ListField:
    """In an answer. An imported box may have fractions of pixels."""
    hint = "`[x, y, width, height]` in the screenshot's pixels."
    return serializers.ListField(child=_AnyNumber(), help_text=hint, allow_null=True, **options)


class _AnyNumber(serializers.FloatField):
    def to_representation(self, value: float) -> Any:
        return value


def texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


def counts(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField(), **options)


class Download:
    """An answer that is a file of one of these media types."""

    def __init__(self, *media_types: str) -> None:
        self.media_types = media_types


IMAGE = Download("image/png", "image/jpeg", "image/webp")


def send_file(stored: str, file_name: str, media_type: str) -> FileResponse:
    try:
        content = files.open_file(stored)
    except FileNotFoundError:
        raise NotFound("This file has been erased.") from None
    return FileResponse(content, as_attachment=True, filename=file_name, content_type=media_type)


def checked(serializer: type[Serializer], given: Any, partial: bool = False) -> dict[str, Any]:
    reader = serializer(data=given, partial=partial)
    if isinstance(given, QueryDict):
        for part in reader.fields.values():
            # A form's missing tick means false. Here it means that nothing was said.
            part.default_empty_html = serializers.empty
    reader.is_valid(raise_exception=True)
    values = dict(reader.validated_data)
    for field, value in values.items():
        _require_storable(field, value, 0)
    return values


def checked_query(serializer: type[Serializer], given: QueryDict) -> dict[str, Any]:
    """Not as a form, in which a missing truth value means false. An empty value is no value."""
    values = {
        name: sent if isinstance(part, serializers.ListField) else sent[-1]
        for name, part in serializer().fields.items()
        if (sent := [text for text in given.getlist(name) if text])
    }
    return checked(serializer, values)


def _require_storable(field: str, value: Any, depth: int) -> None:
    """Free-form JSON gets past the checks of single fields, and a database would choke on it."""
    if depth > MAX_DEPTH:
        raise BadInput(f"{field}: The JSON is nested more than {MAX_DEPTH} deep.")
    if isinstance(value, str) and value != storable(value):
        raise BadInput(f"{field}: Null characters and halves of surrogate pairs are not allowed.")
    if isinstance(value, float) and not math.isfinite(value):
        raise BadInput(f"{field}: A finite number is required.")
    if isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _require_storable(field, inner, depth + 1)
