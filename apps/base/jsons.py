"""JSON values."""

import hashlib
import json
from typing import Any

Json = Any
JsonObject = dict[str, Any]

DEEPEST_NESTING = 128


def canonical(value: Json) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def is_deeper(value: Json, levels: int = DEEPEST_NESTING) -> bool:
    """Whether lists and objects are nested further. `json` reads far deeper ones than a function can recurse into."""
    level = [value] if isinstance(value, dict | list) else []
    while level and (levels := levels - 1) >= 0:
        level = [v for c in level for v in (c.values() if isinstance(c, dict) else c) if isinstance(v, (dict, list))]
    return bool(level)
