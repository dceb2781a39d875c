import random

import pytest

from supervisor.hook.gitcommands import writing_git

WRITES = r"""
git commit -m x
/usr/bin/git -C api -c a.b=c --no-pager add .
git status && git stash
git diff | git apply
make||git reset --hard
(cd api; git checkout .)
A=1 env -u B C=2 git clean -fd
env -S 'git add .'
timeout -s KILL 5 nice -n 3 git push
flock lockfile git gc
bash -lc "cd api && sh -c 'git rebase main'"
echo "$(git stash)"
echo `git stash`
cat <(git stash)
if true; then git add .; fi
for f in a b; do git rm $f; done
f() { git add .; }
ls | xargs -I {} git add {}
find . -name x -exec git rm {} \;
eval "git commit"
2>/dev/null "g"it >out commit
bash <<< 'git add .'
git $verb
git my-alias
git branch topic
git branch -D --list x
git tag -a v1
git stash -m list
git config user.name x
git config --unset a.b
git remote add a b
git reflog expire --all
git symbolic-ref HEAD refs/heads/x
""".strip().split("\n")
WRITES += [
    "ls\ngit \\\n add .",
    "sh <<'E'\ngit add .\nE",
    "cat <<E\n$(git stash)\nE",
    "cat <<E\nit's\nE\ngit add .",
]
WRITES += ["echo $((1 << 2))\ngit add ."]

READS = r"""
git
git --version
git -C commit status --short 2>&1 | head
git log --grep commit -- add && git diff HEAD~1 > out
echo git commit; grep -r 'git add' .
echo '$(git stash)' "a; git add" # ; git commit
git diff $(git merge-base main HEAD)
env A=1 timeout 5 git show
timeout 5 grep git file
ls | xargs grep git file
find . -name git -print
command -v git node
sh -c 'git status'
git branch -avv
git branch --contains HEAD
git tag -l 'v*' --sort -creatordate
git stash list
git config --get user.name
git config user.name
git remote -v
git apply --check a.patch
git commit --help
""".strip().split("\n")
READS += ["cat > notes <<'E'\ngit commit $(git add .)\nE\ngit status"]


@pytest.mark.parametrize("script", WRITES)
def test_a_write_is_found(script):
    assert writing_git(script)


@pytest.mark.parametrize("script", READS)
def test_a_read_passes(script):
    assert writing_git(script) is None


def test_broken_syntax_never_hides_an_earlier_write():
    pieces = [*"\"'`()<>&|;\\\n\r #$", "$(", "$((", "$'", "<<", "<(", "git", "env", "sh -c", "E"]
    chance = random.Random(0)
    for _ in range(2000):
        assert writing_git("git add .;" + "".join(chance.choices(pieces, k=8))) == "add"
