import json

import jsonschema
import pytest

from ensembench.config.load import read_yaml
from ensembench.config.schema import json_schema
from ensembench.errors import UserError
from ensembench.project.quickstart import write_config


def test_an_edited_config_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config("t", "t.csv", None, {"target": "a"})
    path = write_config("t", "t.csv", None, {"target": "b: #1", "drop": ["no", "é"]})
    assert read_yaml(path)["datasets"]["t"] == {"source": "t.csv", "target": "b: #1", "drop": ["no", "é"]}
    edited = path.read_text().replace("seed: 0", "seed: 7")
    path.write_text(edited)
    assert write_config("t", "t.csv", None, {"target": "b: #1"}) == path
    with pytest.raises(UserError, match="`target` is not what you asked for"):
        write_config("t", "t.csv", None, {"target": "c"})
    assert path.read_text() == edited


def test_the_schema_accepts_the_shipped_studies_and_refuses_a_slip(repository):
    schema = json.loads(json_schema())
    for path in (repository / "config").glob("*.yaml"):
        jsonschema.validate(read_yaml(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"datasets": {"d": {"source": "iris"}}, "models": {"m": {"kind": "tre"}}}, schema)
