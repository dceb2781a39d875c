"""What git can do in the checkout, it can do in a workspace, short of changing anybody else's repository."""

import pytest

from tests.workspaces.rig import kinds

UPSTREAM = "git clone -q --bare . $OUT/up; git -C $OUT/up config uploadpack.allowFilter true\n"


def test_the_users_branches_can_be_read_and_are_not_taken_for_the_childs(rig):
    odd = "odd\u2028\xa0name"
    rig.box.git("branch", odd, rig.commit_aside("echo side > a/one.txt"))
    rig.box.sh(
        UPSTREAM + "git remote add origin $OUT/up; git fetch -q; git remote set-head origin main\n"
        "git branch -qu origin/main; git commit -q --allow-empty -m ahead"
    )
    before = rig.box.git("for-each-ref"), rig.box.git("-C", rig.box.outside / "up", "for-each-ref")
    changes = rig.task(
        f"""
        git show {odd}:a/one.txt; git symbolic-ref refs/remotes/origin/HEAD
        git log --format=%s @{{upstream}}..
        for to in "" origin "origin main" "--all origin"; do git push -q $to 2> /dev/null && exit 1; done
        git switch -q {odd}; git commit -q --allow-empty -m more; git switch -q main
        git branch copy origin/{odd}
        """
    )
    assert rig.output.split("\n")[:3] == ["side", "refs/remotes/origin/main", "ahead"]
    assert list(changes.aside) == ["branch-odd--name"]
    assert before == (rig.box.git("for-each-ref"), rig.box.git("-C", rig.box.outside / "up", "for-each-ref"))


def test_a_filter_finds_its_key_in_the_git_directory(rig):
    cipher = 'test -x "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m'
    rig.box.sh("mkdir .git/vault; touch .git/vault/key; chmod 700 .git/vault/key")
    for key, value in (("clean", cipher), ("smudge", cipher), ("required", "true")):
        rig.box.git("config", f"filter.vault.{key}", value)
    rig.box.commit({".gitattributes": "secret filter=vault\n", "a/secret": "abc\n"})
    changes = rig.task("cat a/secret; echo def >> a/secret; git commit -qam secret; git show HEAD:a/secret")
    assert (rig.output, rig.content(changes, "a/secret")) == ("abc\nnop\nqrs\n", b"nop\nqrs\n")


@pytest.mark.parametrize("clone", ["--filter=blob:none", "--filter=tree:0 --sparse"])
def test_a_partial_clone_fetches_its_history_and_cannot_push(rig, clone):
    rig.box.commit({"a/one.txt": "later\n"})
    rig.box.sh(UPSTREAM + f"git clone -q {clone} file://$OUT/up $OUT/partial")
    rig.root, tip = rig.box.outside / "partial", rig.box.git("rev-parse", "HEAD")
    changes = rig.task(
        """
        cat b/three.txt; git show HEAD^:a/one.txt; git blame a/one.txt > /dev/null
        echo x >> a/one.txt; git commit -qam x; git push -q origin HEAD:main 2> /dev/null && exit 1
        echo y >> a/one.txt; git stash -q
        """
    )
    assert rig.output.split() == ["three", "one"]
    assert (kinds(changes), list(changes.aside)) == ({"a/one.txt": "modified"}, ["stash"])
    assert rig.box.git("-C", rig.box.outside / "up", "rev-parse", "main") == tip
