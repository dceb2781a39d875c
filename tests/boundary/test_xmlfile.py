import pytest

from boundary.manifests.sources import Sources
from boundary.manifests.xmlfile import load_xml
from boundary.text import MAX_BYTES
from tests.boundary.trees import tree_of


def read(content):
    sources = Sources(tree_of({"a.xml": content}))
    return load_xml(sources, "a.xml"), sources.warnings


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("ISO-8859-1", "latin-1", "é"),
        ("windows-1252", "cp1252", "€"),
        ("GBK", "gbk", "中"),
        ("UTF-16", "utf-16", "é"),
        ("UTF-16", "utf-8", "é"),
        ("ISO-8859-1", "utf-8-sig", "é"),
        ("no-such-thing", "utf-8", "é"),
        ("unicode_escape", "utf-8", r"\x41"),
    ],
)
def test_encodings(declared, actual, text):
    top, warnings = read(f'<?xml version="1.0" encoding="{declared}"?><a>{text}</a>'.encode(actual))
    assert (top.text, warnings) == (text, [])


def test_space_before_the_declaration_keeps_the_lines():
    top, warnings = read('\n\n <?xml version="1.0" encoding="latin1"?>\n<a>é</a>'.encode("latin-1"))
    assert (top.text, top.line, warnings) == ("é", 4, [])


def test_prefixes_comments_and_cdata():
    top, _ = read(
        "<x:a xmlns:x='u'><x:b> t<!-- <b>no</b> --><?tool &x; ?>u<![CDATA[<]]>&amp;&oslash; </x:b></x:a>"
    )
    assert [(found.tag, found.text) for found in top.all("b")] == [("b", "tu<&")]


def test_an_external_dtd_is_not_read(tmp_path):
    (dtd := tmp_path / "a.dtd").write_text('<!ENTITY copy "from outside"><!ATTLIST a b CDATA "c">')
    top, warnings = read(f'<!DOCTYPE a SYSTEM "{dtd.as_uri()}"><a>[&copy;]</a>')
    assert (top.text, top.attributes, warnings) == ("[]", {}, [])


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ('<!DOCTYPE a [\n<!ENTITY x "y"><!ENTITY z "&x;&x;">]><a>&z;</a>', 2, "entity"),
        ('<!DOCTYPE a SYSTEM "a.dtd">\n<a><!-- &y; -->\n<b c="&x;"/></a>', 3, "entity &x;"),
        ("<a>co&x;re</a>", 1, "entity &x;"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "b.xml">]><a>&x;</a>', 1, "entity"),
        ('<!DOCTYPE a [<!ENTITY % x SYSTEM "b.dtd">%x;]><a/>', 1, "entity"),
        ('<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>', 1, "attributes"),
        ("<a>" * 100_000, 1, "nested too deeply"),
        (f"<a>{' ' * MAX_BYTES}</a>", None, "larger than the limit"),
        ("<a>\n<b></a>", 2, "mismatched tag"),
        ("", 1, "no element"),
        (b"<a>\n\xe9</a>", 2, "not valid UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refused_file_is_empty_and_a_warning(content, line, cause):
    top, [warning] = read(content)
    assert (top.tag, top.children, warning.line) == ("", [], line)
    assert cause in warning.message
