"""Rates and rows of the tables, as the report words them."""

import math
from typing import Any

import pandas as pd

from cdplab.evaluation.summary import SEVERAL, swept_columns


def percent(rate: float) -> str:
    return "not measured" if math.isnan(rate) else f"{100 * rate:.1f}%"


def with_interval(row: Any, rate: str) -> str:
    low, high = (f"{100 * row[f'{rate}_{end}']:.1f}" for end in ("low", "high"))
    return f"{percent(row[rate])} ({low} to {high})"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def rates_of(defences: pd.DataFrame) -> str:
    rows = defences.to_dict("records")
    return listed([f"{with_interval(row, 'eer')} for {row['authenticator']}" for row in rows])


def attack_of(row: Any) -> str:
    return f"{row['tied']} attacks alike" if row.get("tied", 1) > 1 else str(row["attack"])


def fakes_of(row: Any) -> str:
    if row.get("tied", 1) > 1:
        return f"the fakes of {attack_of(row)}"
    codes = "" if row["printer"] == SEVERAL else f" of {row['printer']} codes"
    reprinted = "" if row["fake_printer"] == SEVERAL else f" reprinted on {row['fake_printer']}"
    return f"{row['attack']} fakes{codes}{reprinted}"


def describe_point(table: pd.DataFrame) -> str:
    return ", ".join(f"{key} = {table[key].iloc[0]}" for key in swept_columns(table))
