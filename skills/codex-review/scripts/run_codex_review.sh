#!/bin/bash
# Runs `review-wave plan-review`, which prints three tokens and exits 0. If it cannot get that far,
# as when its first set-up fails, this prints them instead.

self=${BASH_SOURCE[0]}
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in /*) ;; *) self=$PWD/$self ;; esac
root=${self%/skills/codex-review/scripts/*}
[ "$root" != "$self" ] || root=${self%/*}/../../..

notices=$(mktemp 2>/dev/null) || notices=/dev/null
# In the background, because bash would hold a signal back until a foreground command had ended.
sh "$root/bin/review-wave" plan-review "$@" 2>"$notices" &
child=$!
trap 'signalled=1; kill -TERM "$child" 2>/dev/null' INT TERM HUP
signalled=1
while [ -n "$signalled" ]; do
    signalled=
    wait "$child"
    status=$?
done
said=$(<"$notices")
[ "$notices" = /dev/null ] || rm -f -- "$notices"
[ -z "$said" ] || printf '%s\n' "$said" >&2
[ "$status" -eq 0 ] && exit 0

session='' log=''
while [ $# -gt 0 ]; do
    case $1 in
        --session-id) session=${2-} ;;
        --session-id=*) session=${1#*=} ;;
        --log-id) log=${2-} ;;
        --log-id=*) log=${1#*=} ;;
    esac
    shift
done
said=${said##*review-wave: } session=${session//[[:cntrl:]]/ } log=${log//[[:cntrl:]]/ }
said=${said:0:600}
printf 'CODEX_FAILED:not-run: review-wave exited %s. %s\n' "$status" "${said//[[:cntrl:]]/ }"
printf 'CODEX_SESSION:%s\nLOG_ID:%s\n' "${session:-none}" "${log:-none}"
