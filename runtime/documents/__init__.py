from agentrun.runtime.core.program import Program
from agentrun.schemas.messages import Documents


def prepared(message: Documents, program: Program) -> Documents:
    return message
