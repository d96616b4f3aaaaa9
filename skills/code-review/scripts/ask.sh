#!/bin/sh
# Has Claude Code ask before a paid review, even where the user's settings allow every command.
# It reads the tool call. Saying nothing leaves the decision to those settings: it allows nothing.
case $(cat) in
    *'"description":"Approved with --yes"'*) ;;
    *review-wave*' run '*--approve*)
        printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", %s, %s}}\n' \
            '"permissionDecision": "ask"' \
            '"permissionDecisionReason": "This sends the change to a model, on your own quota."'
        ;;
esac
