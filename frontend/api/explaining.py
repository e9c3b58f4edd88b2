"""An OpenAPI document, arranged for the pages of the reference."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_SAMPLES = {"integer": 1, "number": 0.5, "boolean": True, "object": {}}
_LIMITS = {
    "minimum": "from {:,}",
    "maximum": "to {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} of them",
}


@dataclass(frozen=True)
class Field:
    name: str
    kind: str
    # The object that it is, or holds.
    object: str
    required: bool
    description: str
    limits: str


@dataclass(frozen=True)
class Explained:
    id: str
    method: str
    path: str
    summary: str
    description: str
    roles: list[str]
    scopes: list[str]
    query: list[Field]
    body: list[Field]
    # For each status that is no error, what comes with it.
    answers: list[Field]
    example: str


def areas(document: Json, server: str) -> dict[str, list[Explained]]:
    found: dict[str, list[Explained]] = {}
    for path, method, given in _operations(document):
        explained = _explain(document, server, path, method, given)
        found.setdefault(given["tags"][0], []).append(explained)
    return dict(sorted(found.items()))


def objects_of(document: Json, area: str) -> dict[str, list[Field]]:
    """The objects that an area's answers and bodies name, however deep."""
    waiting = [
        field.object
        for explained in areas(document, "")[area]
        for field in (*explained.answers, *explained.body)
    ]
    found: dict[str, list[Field]] = {}
    for name in waiting:
        if name and name not in found:
            found[name] = _fields(document["components"]["schemas"][name])
            waiting += [field.object for field in found[name]]
    return dict(sorted(found.items()))


def _operations(document: Json) -> Iterator[tuple[str, str, Json]]:
    for path, methods in document["paths"].items():
        yield from ((path, method.upper(), given) for method, given in methods.items())


def _explain(document: Json, server: str, path: str, method: str, given: Json) -> Explained:
    query = [
        _field(p["name"], p | p["schema"], p.get("required", False))
        for p in given.get("parameters", [])
        if p["in"] == "query"
    ]
    media = given.get("requestBody", {}).get("content", {})
    body = _resolved(document, next(iter(media.values()))["schema"]) if media else {}
    needed = "&".join(f"{field.name}=..." for field in query if field.required)
    address = server + re.sub(r"{(\w+)}", lambda part: f"${part[1].upper()}", path)
    lines = [
        f'curl {"" if method == "GET" else f"-X {method} "}"{address}{needed and "?"}{needed}"',
        '-H "Authorization: Token $TOKEN"',
        *_sending(document, body, "application/json" in media),
    ]
    return Explained(
        id=given["operationId"],
        method=method,
        path=path,
        summary=given.get("summary", ""),
        description=given.get("description", ""),
        roles=given["x-roles"],
        scopes=given["x-scopes"],
        query=query,
        body=sorted(_fields(body), key=lambda field: not field.required),
        answers=[
            _answer(document, status, response.get("content", {}))
            for status, response in given["responses"].items()
            if status.isdigit()
        ],
        example=" \\\n  ".join(lines),
    )


def _answer(document: Json, status: str, media: Json) -> Field:
    if "application/json" not in media or "$ref" not in media["application/json"]["schema"]:
        return Field(status, " or ".join(media) or "no body", "", True, "", "")
    schema = media["application/json"]["schema"]
    parts = _resolved(document, schema)["properties"]
    if set(parts) - {"as_of"} == {"results", "next"}:
        kind = "a page, with its as_of, of" if "as_of" in parts else "a page of"
        return Field(status, kind, _kind(parts["results"])[1], True, "", "")
    return _field(status, schema, True)


def _sending(document: Json, body: Json, as_json: bool) -> list[str]:
    if not body:
        return []
    sample = _sample(document, body)
    if as_json:
        return ['-H "Content-Type: application/json"', f"-d '{json.dumps(sample)}'"]
    listed = {name: value if isinstance(value, list) else [value] for name, value in sample.items()}
    return [" ".join(f"-F {name}={one}" for one in value) for name, value in listed.items()]


def _sample(document: Json, schema: Json) -> Any:
    schema = _resolved(document, schema)
    if "properties" in schema:
        fields = schema["properties"]
        return {name: _sample(document, fields[name]) for name in schema.get("required", [])}
    if schema.get("type") == "array":
        return [_sample(document, schema["items"])] * schema.get("minItems", 1)
    if schema.get("format") == "binary":
        return "@FILE"
    return schema["enum"][0] if "enum" in schema else _SAMPLES.get(schema.get("type", ""), "...")


def _fields(schema: Json) -> list[Field]:
    required = schema.get("required", [])
    return [_field(name, p, name in required) for name, p in schema.get("properties", {}).items()]


def _field(name: str, schema: Json, required: bool) -> Field:
    kind, named = _kind(schema)
    # Those of a database's column say nothing to a reader.
    limits = [
        words.format(schema[key])
        for key, words in _LIMITS.items()
        if 0 < abs(schema.get(key, 0)) < 2**31 - 1
    ]
    if schema.get("minItems", -1) == schema.get("maxItems"):
        limits = [f"{schema['maxItems']} of them"]
    notes = [" ".join(limits), "or null" * schema.get("nullable", False)]
    if schema.get("default") not in (None, "", []):
        notes.append(f"default {json.dumps(schema['default'])}")
    description = schema.get("description", "")
    return Field(name, kind, named, required, description, ", ".join(filter(None, notes)))


def _kind(schema: Json) -> tuple[str, str]:
    schema = schema.get("allOf", [schema])[0]
    if "$ref" in schema:
        return "", schema["$ref"].rpartition("/")[2]
    if "enum" in schema:
        return " | ".join(str(value) or '""' for value in schema["enum"] if value is not None), ""
    for key, words in (("items", "list of"), ("additionalProperties", "map of")):
        if schema.get(key):
            kind, named = _kind(schema[key])
            return f"{words} {kind}".strip(), named
    kind = schema.get("type", "any JSON")
    form = schema.get("format", kind) if kind == "string" else kind
    return "file" if form == "binary" else form, ""


def _resolved(document: Json, schema: Json) -> Json:
    kind, named = _kind(schema)
    return dict(document["components"]["schemas"][named]) if named and not kind else schema
