"""Reading secrets as an activity starts, and masking them in what it gives back."""

import os
from collections.abc import Iterable

from agentrun.runtime.core.effects import RunActivity
from agentrun.schemas.outcome import Failure
from agentrun.schemas.values import Json, JsonObject, replace_at

_SHORTEST_MASKED = 8


def revealed(effect: RunActivity) -> JsonObject:
    params = effect.call.params
    for position, name in effect.secrets:
        if name not in os.environ:
            raise Failure("MissingValue", f"†secret.{name} is missing: that environment variable isn't set")
        params = replace_at(params, position, os.environ[name])
    return params


def masked(value: Json, names: Iterable[str]) -> Json:
    """Every secret of the plan is masked, since an activity may find one that it wasn't given."""
    secrets = {secret: name for name in names if len(secret := os.environ.get(name, "")) >= _SHORTEST_MASKED}
    longest_first = sorted(secrets, key=len, reverse=True)

    def mask(part: Json) -> Json:
        if isinstance(part, dict):
            return {mask(key): mask(item) for key, item in part.items()}
        if isinstance(part, list):
            return [mask(item) for item in part]
        if isinstance(part, str) or (type(part) is int and str(part) in secrets):
            part = str(part)
            for secret in longest_first:
                part = part.replace(secret, f"[secret {secrets[secret]}]")
        return part

    return mask(value) if secrets else value
