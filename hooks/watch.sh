#!/bin/sh
# The plugin's hooks: `greet` when a session starts, and `tell` when a turn ends.
# Exit status 2 wakes the agent with stderr. Only findings may do that, so any failure exits 0.
folder=$(git -c safe.bareRepository=explicit rev-parse --git-common-dir 2>/dev/null) || exit 0
[ -f "$folder/review-wave/watch/approval.json" ] || exit 0
launcher=${0%/*}/../bin/review-wave

if [ "$1" = greet ]; then
    "$launcher" watch greet 2>/dev/null
    exit 0
fi

event=$(cat)
# The review is no child of this hook, so it outlives the session. The pipe closes when it ends.
("$launcher" watch trigger --wait </dev/null 2>/dev/null &) | cat >/dev/null
news=$(printf '%s' "$event" | "$launcher" watch tell 2>/dev/null) && [ -n "$news" ] || exit 0
printf '%s\n' "$news" >&2
exit 2
