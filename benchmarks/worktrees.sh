#!/bin/sh
# The peer: worktrees.sh DIR FILE... appends a line to each FILE in a worktree of its own, four at a time.
set -eu
export trees="$1"
shift
mkdir -p "$trees"
# git cannot safely register two worktrees at once, so only that instant step is serial.
n=0
for file; do
    n=$((n + 1))
    git worktree add -q --detach --no-checkout "$trees/$n"
    echo "$n $file"
done >"$trees/jobs"
xargs -P4 -L1 sh -ec '
    cd "$trees/$0"
    git reset -q --hard
    echo "// edit" >>"$1"
    git -c gc.auto=0 commit -qam "Edit $1"
    git rev-parse HEAD
    cd / && rm -rf "$trees/$0"
' <"$trees/jobs" >"$trees/commits"
xargs git cherry-pick <"$trees/commits"
git worktree prune
