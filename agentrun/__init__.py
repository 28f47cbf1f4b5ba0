"""A runtime for agents and workflows written as YAML. These names are the whole public API."""

import logging

from agentrun.runtime.api.contexts import agent, request
from agentrun.runtime.api.evaluating import evaluate
from agentrun.runtime.api.hosting import asgi_app
from agentrun.runtime.api.plans import Plan, arun, load, run
from agentrun.runtime.api.runs import (
    aanswer,
    aapprove,
    answer,
    approve,
    areject,
    aresume,
    aruns,
    ashow,
    prune,
    reject,
    resume,
    runs,
    show,
)
from agentrun.runtime.evaluation.results import Evaluation
from agentrun.schemas import events
from agentrun.schemas.act import Act, Turn
from agentrun.schemas.activity import Activity
from agentrun.schemas.call import Answer, Branch, Call, Confirm, Context, Reject
from agentrun.schemas.errors import PlanError, Retry, SetAside
from agentrun.schemas.handler import Handler
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.loader import Item, Loader
from agentrun.schemas.messages import Advisor, Data, Message
from agentrun.schemas.model import Finish, Model, ModelError, Thinking
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.request import Request
from agentrun.schemas.result import Question, Result, RowResult, RunFailed, Solution
from agentrun.schemas.run_context import RunContext
from agentrun.schemas.settings import Usage
from agentrun.schemas.short import Schema
from agentrun.schemas.tool import Tool
from agentrun.schemas.work import Work

logging.getLogger("agentrun").addHandler(logging.NullHandler())

__all__ = [
    "Act",
    "Activity",
    "Advisor",
    "Answer",
    "Branch",
    "Call",
    "Confirm",
    "Context",
    "Data",
    "Evaluation",
    "Finish",
    "Handler",
    "Item",
    "LoadContext",
    "Loader",
    "Message",
    "Model",
    "ModelError",
    "Outcome",
    "Plan",
    "PlanError",
    "Question",
    "Reject",
    "Request",
    "Result",
    "Retry",
    "RowResult",
    "RunContext",
    "RunFailed",
    "Schema",
    "SetAside",
    "Solution",
    "Thinking",
    "Tool",
    "Turn",
    "Usage",
    "Work",
    "aanswer",
    "aapprove",
    "agent",
    "answer",
    "approve",
    "areject",
    "aresume",
    "arun",
    "aruns",
    "asgi_app",
    "ashow",
    "evaluate",
    "events",
    "load",
    "prune",
    "reject",
    "request",
    "resume",
    "run",
    "runs",
    "show",
]
