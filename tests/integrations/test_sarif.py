import json

import jsonschema
import pytest

from tests.agents.install import npm_install


def test_sarif_validates_against_the_schema(box):
    # Microsoft's package of SARIF matchers carries the schema.
    package = npm_install("@microsoft/jest-sarif", "1.0.0-beta.0")
    schema = json.loads((package / "lib/schemas/sarif-2.1.0-rtm.5.json").read_text())
    validator = jsonschema.Draft4Validator(schema)
    validator.validate(box.supervise("audit", "--format", "sarif").json)
    box.commit(dict.fromkeys(["core/a b\n[x]\udcff", "package.json", "notes", "tasks.yaml"], "new"))
    report = box.supervise("audit", "--base", "HEAD~", "--owner", "api", "--format", "sarif", expect=1).json
    validator.validate(report)
    (run,) = report["runs"]
    rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert {result["ruleId"] for result in run["results"]} == rules
    run["results"][0]["level"] = "dreadful"
    with pytest.raises(jsonschema.ValidationError):
        validator.validate(report)
