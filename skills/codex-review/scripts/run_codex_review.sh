#!/bin/bash
# Runs `review-wave plan-review`, which prints three tokens and exits 0. If it cannot get that far,
# as when its first set-up fails, this prints them instead.

self=${BASH_SOURCE[0]}
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in /*) ;; *) self=$PWD/$self ;; esac
root=${self%/skills/codex-review/scripts/*}
[ "$root" != "$self" ] || root=${self%/*}/../../..

notices=$(mktemp 2>/dev/null) || notices=/dev/null
forget() { [ "$notices" = /dev/null ] || rm -f -- "$notices"; }
# In the background, because bash would hold a signal back until a foreground command had ended.
sh "$root/bin/review-wave" plan-review "$@" 2>"$notices" &
child=$!
# SIGKILL cannot be trapped, but it closes this pipe before the line below is written to it.
exec 3> >(exec >/dev/null 2>&1; read -r _ || { kill -TERM "$child"; forget; })
trap 'signalled=1; kill -TERM "$child" 2>/dev/null' INT TERM HUP
signalled=1
while [ -n "$signalled" ]; do
    signalled=
    wait "$child"
    status=$?
done
(echo >&3) 2>/dev/null
said=$(<"$notices")
forget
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
