from approvals.tools.reads import READS
from approvals.tools.writes import WRITES

# A configuration cannot redefine these. A built-in added after the first release must instead
# give way to a user's own tool of the same name.
BUILT_IN = {tool.name: tool for tool in (*WRITES, *READS)}
MILD_WARNINGS = {code for tool in WRITES for code in tool.hook.mild_warnings}

# What MCP serves beside the configured tools.
RESERVED_TOOLS = frozenset({"get_action", "list_actions", "cancel_action", "answer_question"})
RESERVED_ARGUMENTS = frozenset({"idempotency_key", "case"})
