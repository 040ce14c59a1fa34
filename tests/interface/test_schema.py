import json

import jsonschema
import pytest

from ensembench.config.json_schema import json_schema
from ensembench.config.load import read_yaml


def test_the_schema_accepts_the_shipped_studies_and_refuses_a_slip(repository):
    schema = json.loads(json_schema())
    for path in (repository / "config").glob("*.yaml"):
        jsonschema.validate(read_yaml(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"datasets": {"d": {"source": "iris"}}, "models": {"m": {"kind": "tre"}}}, schema)
