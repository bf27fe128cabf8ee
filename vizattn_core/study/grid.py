"""The product of some settings' values, as one long table."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core.data.mechanism import Mechanism
from vizattn_core.errors import VizattnError


class Value(NamedTuple):
    value: Any
    label: Any  # what stands for it in the table
    place: int  # in its list


Point = dict[str, Value]


def points(grid: Mapping[str, Any]) -> list[Point]:
    """Every combination, the last name varying fastest. A lone value is a list of one."""
    lists = {}
    for name, values in grid.items():
        several = isinstance(values, Iterable) and not isinstance(values, str)
        lists[name] = _labelled(name, list(values) if several else [values])
        if not lists[name]:
            raise VizattnError(f"sweep has no value for {name}. Give at least one.")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _labelled(name: str, values: list[Any]) -> list[Value]:
    """Values that would print alike are numbered, as two lambdas are."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    labels = [_label(name, value) for value in values]
    return [
        Value(
            value,
            f"{label} ({labels[: place + 1].count(label)})"
            if labels.count(label) > 1 and not isinstance(value, int | float)
            else label,
            place,
        )
        for place, (value, label) in enumerate(zip(values, labels, strict=True))
    ]


def _label(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if value is None:
        return "none"  # which groupby keeps
    if name == "attention" and not isinstance(value, str):
        return Mechanism(value).name
    if name == "task":
        return type(value).__name__
    return value if isinstance(value, str | int | float) else getattr(value, "__name__", str(value))


def labelled(table: pd.DataFrame, point: Point) -> pd.DataFrame:
    """The table, with a first column for each of the point's values."""
    for place, (name, one) in enumerate(point.items()):
        table.insert(place, name, one.label)
    return table


def long_table(
    points: list[Point],
    light: Collection[str],
    prepare: Callable[[dict[str, Any]], Any],
    table: Callable[[Any, dict[str, Any]], pd.DataFrame],
) -> pd.DataFrame:
    """Points that differ only in `light` names share what `prepare` makes of their other values."""

    def heavy(index: int) -> list[int]:  # by place, since values may compare equal and differ
        return [one.place for name, one in points[index].items() if name not in light]

    def values(index: int, is_light: bool) -> dict[str, Any]:
        return {n: one.value for n, one in points[index].items() if (n in light) == is_light}

    tables = {}
    with tqdm(desc="Sweeping", total=len(points), unit="setting", delay=3) as bar:
        for _, group in groupby(sorted(range(len(points)), key=heavy), heavy):
            prepared = prepare(values((indices := list(group))[0], is_light=False))
            for index in indices:
                found = table(prepared, values(index, is_light=True))
                tables[index] = labelled(found, points[index])
                bar.update()
    return pd.concat([tables[index] for index in sorted(tables)], ignore_index=True)
