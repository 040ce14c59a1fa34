"""The study file's JSON schema, for editors."""

import json
from pathlib import Path

from ensembench.config.base import ANALYSES
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.study import Study, shared_settings
from ensembench.store.files import digest

SCHEMA = Path("config/schema.json")
SCHEMA_LINE = "# yaml-language-server: $schema=schema.json\n"
SEAL = "Written by ensembench, which will not overwrite this file once you edit it. Seal: {}"


def json_schema() -> str:
    schema = Study.model_json_schema()
    sections = schema["$defs"]
    # What validators accept or refuse does not show in the types, so it is added here.
    import_path = {"type": "string", "pattern": r"^\w+(\.\w+)+$"}
    for section in ("LearnerSettings", "ModelSettings"):
        sections[section]["properties"]["kind"]["anyOf"] = [{"enum": list(MODEL_KINDS)}, import_path]
    sections["EnsembleSettings"]["properties"]["kind"]["anyOf"] = [
        {"enum": list(ENSEMBLE_KINDS)},
        import_path,
    ]
    schema["properties"] |= {key: sections["DatasetSettings"]["properties"][key] for key in shared_settings()}
    metric = sections["DatasetSettings"]["properties"]["metric"]
    schema["properties"]["metric"] = {
        "description": schema["properties"]["metric"]["description"],
        "anyOf": [metric, {"type": "array", "items": metric}],
    }
    by_name = schema["properties"]["analyses"]
    schema["properties"]["analyses"] = {
        "description": by_name["description"],
        "anyOf": [by_name, {"type": "array", "items": {"enum": list(ANALYSES)}}],
    }
    return json.dumps({"$comment": SEAL.format(digest(schema)), **schema}, indent=1) + "\n"


def is_our_schema(path: Path) -> bool:
    try:
        schema = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
    return bool(schema.pop("$comment", None) == SEAL.format(digest(schema)))
