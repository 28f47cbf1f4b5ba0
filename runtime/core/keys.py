"""The digests that effects' keys are made from."""

import json
from hashlib import blake2b

from agentrun.schemas.values import Json

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest_of(value: Json) -> str:
    return blake2b(_canonical(value).encode(), digest_size=12).hexdigest()
