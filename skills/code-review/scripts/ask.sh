#!/bin/sh
# Has Claude Code ask before a paid review, even where the user's settings allow every command.
# It reads the tool call. Saying nothing leaves the decision to those settings: it allows nothing.
ask() {
    printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", %s, %s}}\n' \
        '"permissionDecision": "ask"' "\"permissionDecisionReason\": \"$1\""
}

case $(cat) in
    *review-wave*' watch on'*' -y'* | *review-wave*' watch on'*--yes*)
        ask "Each commit and turn will go to a model, on your own quota, with no further question."
        ;;
    *'"description":"Approved with --yes"'*) ;;
    *review-wave*' run '*--approve*) ask "This sends the change to a model, on your own quota." ;;
esac
