"""What is done with each notification that we know.

Codex is asked not to send the others in its generated schema. One that still arrives is rejected.
"""

from typing import Literal

Treatment = Literal["used", "discarded", "rejected"]

_TABLE: dict[Treatment, str] = {
    "used": """
        error turn/started turn/completed item/started item/completed item/agentMessage/delta
        item/reasoning/summaryTextDelta item/reasoning/summaryPartAdded item/reasoning/textDelta
        turn/plan/updated item/plan/delta
        thread/started thread/settings/updated thread/tokenUsage/updated
        model/rerouted thread/compacted
    """,
    # These change no control. The second group comes only from the hosted backend.
    "discarded": """
        warning configWarning deprecationNotice account/updated account/rateLimits/updated
        remoteControl/status/changed serverRequest/resolved skills/changed project/changed
        thread/status/changed thread/closed thread/name/updated thread/readState/changed
        thread/goal/cleared

        model/verification model/safetyBuffering/updated turn/moderationMetadata
        modelProvider/authRecoveryStarted modelProvider/authRecoveryCompleted
        account/gatewayOAuth/changed
    """,
    # Each shows a capability that is switched off, or answers a request that we never make.
    "rejected": """
        hook/started hook/completed turn/diff/updated guardianWarning
        item/autoApprovalReview/started item/autoApprovalReview/completed
        autoApprovalReview/strictReviewRequired
        item/commandExecution/outputDelta item/commandExecution/terminalInteraction
        item/fileChange/outputDelta item/fileChange/patchUpdated item/mcpToolCall/progress
        command/exec/outputDelta process/outputDelta process/exited fs/changed app/list/updated
        mcpServer/oauthLogin/completed mcpServer/startupStatus/updated
        mcpServer/event/stream/notification
        thread/archived thread/unarchived thread/deleted thread/reverted thread/section/changed
        thread/attachment/updated thread/goal/updated thread/queue/changed
        thread/prediction/updated thread/project/updated thread/sample/textDelta
        thread/search/partial thread/environment/connected thread/environment/disconnected
        thread/realtime/started thread/realtime/itemAdded thread/realtime/item/started
        thread/realtime/item/transcript/delta thread/realtime/item/completed
        thread/realtime/transcript/delta thread/realtime/transcript/done
        thread/realtime/outputAudio/delta thread/realtime/sdp thread/realtime/error
        thread/realtime/closed
        externalAgentConfig/import/progress externalAgentConfig/import/completed
        fuzzyFileSearch/sessionUpdated fuzzyFileSearch/sessionCompleted account/login/completed
        windows/worldWritableWarning windowsSandbox/setupCompleted
    """,
}
TREATMENTS = {method: how for how, methods in _TABLE.items() for method in methods.split()}

# The string fields that a tolerated notification or item must have.
STRINGS = {
    "warning": ("message",),
    "configWarning": ("summary",),
    "item/plan/delta": ("itemId", "delta"),
    "item/agentMessage/delta": ("itemId", "delta"),
}
SAFE_ITEMS = {
    "userMessage": (),
    "reasoning": (),
    "agentMessage": ("text",),
    "plan": ("id", "text"),
    "dynamicToolCall": ("tool",),
}
PLAN_STEP_STATES = ("pending", "inProgress", "completed")
