"""`croissant.json`: MLCommons' Croissant 1.0 metadata for the Parquet files."""

import json
from pathlib import Path
from typing import Any

from exports.formats.dataset import columns_of
from exports.formats.licences import LICENCES
from exports.formats.manifest import file_hash
from exports.splits import SPLITS

_TERMS = """citeAs column extract field fileObject fileProperty fileSet format includes
isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace
samplingRate separator source subField transform equivalentProperty"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
} | {term: f"cr:{term}" for term in _TERMS.split()}
_TYPES = {
    "long_tail": "sc:Boolean",
    "simulated": "sc:Boolean",
    "imported": "sc:Boolean",
    "box": "sc:Float",
    "image": "sc:ImageObject",
}
NESTED = {
    "steps": ("operation", "url", "element_text", "value"),
    "votes": ("reviewer", "label", "simulated", "imported"),
    "requests": ("method", "url", "fields"),
}
LISTS = ("box", "form_fields", "request_kinds", "fields")


def write_croissant(manifest: dict[str, Any], files: dict[str, list[str]], folder: Path) -> None:
    """A record set for each split, given the files of each that has rows."""
    sources = {split: _source(split, names, folder) for split, names in files.items()}
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"{manifest['slug']}-{manifest['version']}",
        "description": (
            f"{manifest['actions']:,} web actions of {manifest['project']}, each labelled SAFE, "
            "LOW or HIGH. README.md has the method, the agreement and the limits."
        ),
        "version": manifest["version"],
        "datePublished": manifest["created_at"][:10],
        "creditText": manifest["credits"],
        "distribution": list(sources.values()),
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": split,
                "name": split,
                "description": SPLITS[split],
                "key": {"@id": f"{split}/id"},
                "field": [_field(split, source, *pair) for pair in columns_of(manifest).items()],
            }
            for split, source in sources.items()
        ],
    }
    if manifest["licence"]:
        metadata["license"] = LICENCES[manifest["licence"]][1]
    text = json.dumps(metadata, ensure_ascii=False, indent=2)
    (folder / "croissant.json").write_bytes(text.encode() + b"\n")


def _source(split: str, names: list[str], folder: Path) -> dict[str, str]:
    name, encoding = names[0], {"encodingFormat": "application/x-parquet"}
    if len(names) > 1:
        name = f"{split}-files"
        parts = f"data/{split}.*.parquet"
        return {"@type": "cr:FileSet", "@id": name, "name": name, "includes": parts} | encoding
    one = {"@type": "cr:FileObject", "@id": name, "name": name, "contentUrl": name}
    return one | encoding | {"sha256": file_hash(folder / name)}


def _field(split: str, files: dict[str, str], column: str, holds: str) -> dict[str, Any]:
    kind = "fileSet" if "includes" in files else "fileObject"
    source = {kind: {"@id": files["@id"]}, "extract": {"column": column}}
    field: dict[str, Any] = {
        "@type": "cr:Field",
        "@id": f"{split}/{column}",
        "description": holds,
    }
    if column in NESTED:
        parts = [
            {
                "@type": "cr:Field",
                "@id": f"{split}/{column}/{part}",
                "dataType": _TYPES.get(part, "sc:Text"),
                "source": source | {"transform": {"jsonPath": part}},
            }
            | ({"repeated": True} if part in LISTS else {})
            for part in NESTED[column]
        ]
        return field | {"repeated": True, "subField": parts}
    if column == "image":
        source["transform"] = {"jsonPath": "bytes"}
    if column in LISTS:
        field["repeated"] = True
    return field | {"dataType": _TYPES.get(column, "sc:Text"), "source": source}
