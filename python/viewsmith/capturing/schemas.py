"""What an operator's schema says of a call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


def by_name(schema: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return dict(zip((each.name for each in schema.arguments), args, strict=False)) | {**kwargs}


def written_arguments(schema: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    given = by_name(schema, args, kwargs)
    # Batch norm's schemas do not declare that training updates the statistics.
    trains = "norm" in schema.name and given.get("training", given.get("use_input_stats"))
    return [
        given.get(each.name)
        for each in schema.arguments
        if (each.alias_info and each.alias_info.is_write)
        or (trains and each.name.startswith("running_"))
    ]
