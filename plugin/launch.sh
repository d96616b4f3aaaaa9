# Sourced by both launchers: becomes launch.py in the private environment, and never returns.
# $_rw_bin is the launchers' folder. Names have a prefix so as to overwrite nothing that the user
# exported. Once set up, a launcher that is called by its absolute path starts no other process.

_rw_fail() {
    printf 'review-wave: set-up failed: %s\n' "$1" >&2
    exit 3
}

case $_rw_bin/ in */./* | */../*) _rw_bin=$(cd -P "$_rw_bin" && pwd) ;; esac
export REVIEW_WAVE_COMMAND="$_rw_bin/review-wave"

if [ -n "${REVIEW_WAVE_HOME-}" ]; then
    _rw_home=$REVIEW_WAVE_HOME
elif [ "${XDG_CACHE_HOME-}" != "${XDG_CACHE_HOME#/}" ]; then
    _rw_home=$XDG_CACHE_HOME/review-wave
elif [ -d "${HOME-}/Library/Caches" ] && [ -n "${HOME-}" ]; then
    _rw_home=$HOME/Library/Caches/review-wave
else
    _rw_home=${HOME:+$HOME/.cache/review-wave}
fi
# A relative folder would be looked up in the repository under review, which could supply it.
case $_rw_home in
    /*) ;;
    *) _rw_fail "no folder for the private environment. Set REVIEW_WAVE_HOME to an absolute path." ;;
esac

_rw_last_python() {
    [ -r "$_rw_home/last" ] && IFS= read -r _rw_python <"$_rw_home/last" && [ -x "$_rw_python" ]
}

# In a subshell, so that nothing here changes the environment that git and Codex inherit.
_rw_set_up() (
    cd /
    _rw_python=$(/bin/sh "$_rw_bin/../plugin/launch-python.sh") || exit
    exec "$_rw_python" -IB "$_rw_bin/../plugin/bootstrap.py" "$_rw_home"
)

if ! _rw_last_python; then
    _rw_set_up </dev/null >&2
    case $? in 0) ;; 130) exit 130 ;; *) exit 3 ;; esac
    _rw_last_python || _rw_fail "cannot run the Python that $_rw_home/last names."
fi
exec "$_rw_python" -I "$_rw_bin/../plugin/launch.py" "$_rw_home" "$@"
