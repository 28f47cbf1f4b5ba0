"""The web page and the HTTP API, as an ASGI app for a host program to mount."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from agentrun.runtime.api.calling import DriveOptions, options_from
from agentrun.runtime.api.plans import Plan, Written, load
from agentrun.runtime.journal.store import default_store
from agentrun.runtime.launch.options import FilePath
from agentrun.runtime.launch.served import by_name
from agentrun.runtime.support.extras import require_extra


def asgi_app(
    *plans: Written | Plan[Any],
    token: str | None = None,
    keys: FilePath | None = None,
    public_names: Collection[str] = (),
    **options: Unpack[DriveOptions],
) -> Any:
    """What `agentrun serve` offers. `token` is the operator's, by default AGENTRUN_TOKEN. Raises PlanError."""
    require_extra("serve", "`asgi_app`", "fastapi", "fast_sugiyama")
    from agentrun.runtime.serve.app import make_app
    from agentrun.runtime.serve.callers import Callers
    from agentrun.runtime.serve.dispatcher import Bounds, Dispatcher

    driving = options_from(options, DriveOptions)
    driving = replace(driving, store=Path(driving.store or default_store()).absolute())
    callers = Callers(token or os.environ.get("AGENTRUN_TOKEN", "").strip(), Path(keys) if keys else None)
    bundles = ((plan if isinstance(plan, Plan) else load(plan))._bundle for plan in plans)
    names = [public_names] if isinstance(public_names, str) else public_names
    return make_app(Dispatcher(by_name(bundles, driving), driving, Bounds()), callers, names)
