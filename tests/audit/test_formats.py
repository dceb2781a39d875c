from urllib.parse import unquote_to_bytes

NAME = "core/a,b:%0A\n::notice::[x](y){0}\x1b\udcff"


def test_file_names_stay_text_in_annotations_and_sarif(box):
    commit = box.commit({NAME: ""})[:10]
    audit = ("audit", "--base", "HEAD~", "--owner", "api", "--format")
    assert box.supervise(*audit, "github", expect=1).out.splitlines() == [
        r"::error file=core/a%2Cb%3A%250A%0A%3A%3Anotice%3A%3A[x](y){0}\x1b\xff,title=Out of scope"
        r"::core/a,b:%250A\n::notice::[x](y){0}\x1b\xff: " + f"added in {commit} (owned by core)",
        "1 out of scope, of 1 changed path",
    ]
    (result,) = box.supervise(*audit, "sarif", expect=1).json["runs"][0]["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote_to_bytes(uri) == NAME.encode(errors="surrogateescape")
    assert not set(uri) & set(":\n[{")
    assert r"\[x\](y){{0}}" in result["message"]["text"]
    assert "exclude each other" in box.supervise(*audit, "sarif", "--json", expect=2).err
