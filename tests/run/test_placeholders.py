"""Hostile names in every kind of quoting, through real shells: each stays text, or is refused."""

import os
import random
import subprocess

import pytest

from supervisor.config.templates import ArgumentsTemplate, ScriptTemplate

PIECES = [
    *("$(touch ran)", "`touch ran`", ";touch ran;", "\ntouch ran\n", "x[$(touch ran)]", "|touch ran", "&"),
    *("'", '"', "\\", "\\n", "%s", " ", "  ", "\t", "*", "?", "(", ")", ",", "#", "~", "!", ">ran", "$HOME"),
    *("{item}", "{}", "}", "EOF", "/", "a", "7", ".", "é", "修", "\u00a0", "\u2028", os.fsdecode(b"\xe9")),
]
PLAIN = ["a.pdf", "in/b_c-1.x+y", "修复/re\u0301sume\u0301"]
SHELLS = [["/bin/sh"], ["bash", "--posix"]]  # the second is macOS's /bin/sh


def hostile_names(number):
    chance = random.Random(11)
    return PIECES + ["".join(chance.choices(PIECES, k=chance.randint(2, 4))) for _ in range(number)]


# Each of these prints the name between angle brackets.
SAFE_FOR_ANY_NAME = [
    "printf '<%s>' {item}",
    '# it\'s {item}\nprintf %s "<{item}>"',
    "printf %s '<{item}>'",
    "printf %s \\<{item}\\>",
    "cat <<EOF\n<{item}>\nEOF",
    "cat <<-EOF | cut -c 7-8 >/dev/null\n\t# it's {item}\n\tEOF\nprintf '<%s>' {item}",
    "printf %s \"$(printf '<%s>' {item})\"",
    "printf %s \"$(printf %s '<{item}>')\"",
    "printf %s \"$(case x in (y) ;; x) printf %s '<{item}>';; esac)\"",
    "x=`printf %s '<{item}>'`; printf %s \"$x\"",
    "printf %s \"`printf '<%s>' {item}`\"",
    "printf '<%s>' ${unset:-{item}}",
    'printf %s "<${unset:-{item}}>"',
    "x={item}; printf '<%s>' \"$x\"",
    "sh -c 'printf \"<%s>\" {item}'",
    "timeout 60 bash -eo pipefail -c 'printf %s \"<{item}>\"'",
    'sh -c "sh -c \'printf \\"<%s>\\" {item}\'"',
    'sh -c \'printf "<%s>" "$1"\' sh {item}',
    "printf '%s\\0' {item} | xargs -0 printf '<%s>'",
    "n=$(printf %s {item} >/dev/null; echo 1); printf '<%s>' {item}",
    ": $(( $(test {item}; echo 1) + 1 )); printf '<%s>' {item}",
    "eval \"$(echo :)\"; printf '<%s>' {item}",
]
SAFE_FOR_PLAIN_NAMES = [
    "cat <<'EOF'\n<{item}>\nEOF",
    'printf %s "`printf %s \\<{item}\\>`"',
    "eval printf \"'<%s>'\" {item}",
    "eval \"printf '<%s>' '{item}'\"",
    "x={item}; y=$x; eval \"printf '<%s>' $y\"",
    "for x in {item}; do sh -c \"printf '<%s>' $x\"; done",
    "eval \"printf '<%s>' $(printf %s {item})\"",
    "trap 'printf \"<%s>\" {item}' EXIT",
    'env -i /bin/sh -c \'printf "<%s>" "{item}"\'',
    "sh <<EOF\nprintf '<%s>' {item}\nEOF",
    "cat <<EOF | sh\nprintf '<%s>' {item}\nEOF",
    "{ echo printf \\'\\<%s\\>\\' {item}; echo; } |\n sh",
    "bash -euo pipefail <<EOF\nprintf '<%s>' {item}\nEOF",
    "sh -e <<EOF\nprintf '<%s>' {item}\nEOF",
    "s=sh; $s -euc \"printf '<%s>' {item}\"",
    "echo \"printf '<%s>' {item}\" | (cd .; sh)",
    "echo \"printf '<%s>' {item}\" | { cd .; sh; }",
    "echo {item} | xargs printf '<%s>'",
    "echo x | xargs -I@ sh -c 'printf \"<%s>\" {item}'",
    "printf '<{item}>'",
    "awk 'BEGIN { print \"<{item}>\" }'",
    'awk -v x={item} \'BEGIN { print "<" x ">" }\'',
    "echo x | sed 's|x|<{item}>|'",
    "perl -e 'print \"<{item}>\"'",
]


def printed(argv, name, folder):
    environment = {"PATH": os.environ["PATH"], "SUPERVISE_ITEM": name, "LC_ALL": "C"}
    done = subprocess.run(argv, env=environment, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert not list(folder.iterdir()), f"{name!r} ran in {argv}"
    return os.fsdecode(done.stdout).removesuffix("\n")


def admits(template, name):
    return all(risk.allows({"item": name}) for risk in template.risks)


def try_every_script(shell, names, folder):
    for script in SAFE_FOR_ANY_NAME + SAFE_FOR_PLAIN_NAMES:
        template = ScriptTemplate(script)
        for name in names:
            if admits(template, name):
                filled = template.fill({"item": name})
                assert printed([*shell, "-c", filled], name, folder) == f"<{name}>", filled
            else:
                assert script not in SAFE_FOR_ANY_NAME and name not in PLAIN, (script, name)


def test_a_name_is_text_or_is_refused(tmp_path):
    try_every_script(SHELLS[0], [PLAIN[1], "a  b", "'\"; $(touch ran) `touch ran` \\n%s"], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS, ids=" ".join)
def test_seeded_names_are_text_or_are_refused(shell, tmp_path):
    try_every_script(shell, PLAIN + hostile_names(60), tmp_path)


@pytest.mark.parametrize(
    ("script", "good", "bad"),
    [
        ("echo $(( (1 + (2)) * {item} ))", "12", "a"),
        ("(( {item} > 1 ))", "12", "x[$(id)]"),
        ("n=$(basename {item}); echo $((n + 1))", "in/12", "x[$(id)]"),
        ("[[ {item} -gt 1 ]]", "12", "x[$(id)]"),
        ("seen[{item}]=1", "12", "$(id)"),
        ("echo ${x:{item}}", "12", "x[$(id)]"),
        ("echo $'{item}\\n'", "a.pdf", "it's"),
        ("cat <<'EOF'\n{item}\nEOF", "E", "EOF"),
        ("ssh host cat {item}", "a.pdf", "a b"),
        ("ssh host \"cat '{item}'\"", "a b (1)", "it's"),
        ("docker run image sh -c 'cat {item}'", "a.pdf", "a b"),
        ("make FILE={item}", "a.pdf", "$(shell id)"),
        ("uv run python -c 'print(open(\"{item}\").read())'", "it's (1)", 'a"b'),
        ("python3 -c 'import os; os.system(\"cat {item}\")'", "a.pdf", "a b"),
        ("python3 - <<EOF\nopen('{item}')\nEOF", "a b", "it's"),
        ("uv run python -W ignore - <<EOF\nopen('{item}')\nEOF", "a b", "it's"),
        ("node -p 'x = `{item}`'", "a.pdf", "${x}"),
        ("sed s/TITLE/{item}/ file", "My notes", "in/a"),
        ("sed -n -e p -e '/{item}/d' file", "a", "a&b"),
        ("jq --arg a b '.[\"{item}\"]' file", "a b", 'a"b'),
        ("sqlite3 db \"select '{item}'\"", "a b", "it's"),
        ('curl -d \'{"file": "{item}"}\' localhost', "a b", 'a"b'),
        ("./remotely 'cat {item} | wc'", "a.pdf", "a;b"),
    ],
)
def test_code_admits_only_the_names_that_are_harmless_in_it(script, good, bad):
    template = ScriptTemplate(script)
    assert admits(template, good) and not admits(template, bad)
    assert all("SUPERVISE_ITEM" in risk.hint for risk in template.risks)


@pytest.mark.parametrize(
    "script",
    [
        'llm "Summarise {item}; be brief, and don\'t guess" > {item}.md',
        'python tool.py -c {item} --title "About {item}"',
        "sed -i s/a/b/ {item}; awk '{ print $1 }' {item}; sed -f rules {item}; jq . {item}",
        "bash -e {item}; sh tool.sh -c {item}; find . -name '{item}*'; wc -c {item}; gcc -c src/{item}.c",
        "echo -e \"# '{item}'\" > out; find . | xargs rm",
        "cat {item} | python3 -; echo {item} | python3 tool.py",
        "pages=$(pdfinfo {item} | wc -l); echo $((pages + 1)) $(( $(wc -l < {item}) ))",
        'psql -c "$(cat {item})"',
    ],
)
def test_a_name_that_is_an_argument_may_be_anything(script):
    assert ScriptTemplate(script).risks == []


def test_only_placeholders_are_replaced_and_a_path_is_no_option(tmp_path):
    script = "printf '%s ' {item} '{item}\\' \\{item} '${item}' {other} # {item}"
    filled = ScriptTemplate(script).fill({"item": "-rf"})
    assert printed(["/bin/sh", "-c", filled], "-rf", tmp_path) == "./-rf ./-rf\\ {item} ${item} {other} "


def test_a_command_that_is_a_shell_gets_a_variable(tmp_path):
    name = "'\"; $(touch ran)"
    template = ArgumentsTemplate(["sh", "-c", "printf '<%s>' {item} \"$1\"", "sh", "{item}"])
    assert template.risks == []
    assert printed(template.fill({"item": name}), name, tmp_path) == f"<{name}><{name}>"
    assert not admits(ArgumentsTemplate(["node", "-e", "read('{item}')"]), name)
