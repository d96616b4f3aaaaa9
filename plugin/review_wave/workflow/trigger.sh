# Starts a review in the background. `watch on` puts the review-wave command in "$@", above.

# A plugin's host gives each version a folder, and marks the ones that it will delete.
case $1 in */plugins/cache/*/*/*/bin/review-wave)
    versions=${1%/*/bin/review-wave} newest=
    for each in "$versions"/*; do
        [ -x "$each/bin/review-wave" ] && [ ! -e "$each/.orphaned_at" ] || continue
        [ -n "$newest" ] && [ "$newest" -nt "$each" ] || newest=$each
    done
    [ -n "$newest" ] || exit 0
    set -- "$newest/bin/review-wave"
esac

unset GIT_INDEX_FILE
commit=$(git rev-parse HEAD)
[ -x "$1" ] && "$@" watch trigger --commit "$commit" </dev/null >/dev/null 2>&1 &
