from agentrun.runtime.core.program import Program
from agentrun.schemas.memory import Memory


def prepared(message: Memory, program: Program) -> Memory:
    return message
