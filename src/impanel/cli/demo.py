"""`impanel demo`: one question, answered from two tables with the real commands."""

import shlex
from contextlib import chdir
from tempfile import TemporaryDirectory
from typing import Any

from .console import say
from .flags import JOBS, SEED, TIME, takes

_CUSTOMERS, _CALLS, _TODAY, _NEXT_MONTH = 1_500, 100, "2025-01-01", "2025-01-31"


@takes(TIME.replace(default="15"), SEED, JOBS)
def demo(time: float | str, seed: int, jobs: int) -> None:
    """Answer one question on a simulated shop: which customers will order next month?"""
    import pandas as pd

    from ..reports.formats import as_plain_text
    from ..reports.sections import sheet_of
    from . import app

    def run(command: str, *unshown: Any) -> None:
        say(f"\n$ impanel {command}\n", style="bold cyan")
        app([*shlex.split(command), *map(str, unshown)], standalone_mode=False)

    say(
        f"A shop can call {_CALLS} of its {_CUSTOMERS:,} customers. Who is about to order?\n"
        "It has a table of customers and one of their orders. All of them are simulated."
    )
    customers, orders = _shop(seed)
    with TemporaryDirectory() as folder, chdir(folder):
        customers.to_csv("customers.csv", index=False)
        orders[orders["day"] < _TODAY].to_csv("orders.csv", index=False)
        tables = "customers.csv --related orders.csv"
        fit = f"fit {tables} --event orders --horizon 30d -o shop.impanel"
        run(fit, "--time", time, "--seed", seed, "--jobs", jobs)
        run(
            f"predict shop.impanel {tables} --as-of {_TODAY} --top {_CALLS} --reasons 1 -o "
            "calls.csv"
        )
        calls = pd.read_csv("calls.csv")
    say(as_plain_text(sheet_of(calls.astype({"customer_id": str}).to_dict("records"), most=5)))
    buyers = orders["customer_id"][orders["day"].between(_TODAY, _NEXT_MONTH, "left")].unique()
    say(
        f"\nOf those {_CALLS} customers, {calls['customer_id'].isin(buyers).sum()} did order. "
        f"Calls at random would have reached about {_CALLS * len(buyers) / _CUSTOMERS:.0f}.",
        style="bold",
    )
    say("\nNext: impanel fit YOUR.csv --target COLUMN -o model.impanel --report report.html")


def _shop(seed: int) -> tuple[Any, Any]:
    """Each customer orders at a pace of their own, from the day they come until they leave."""
    import numpy as np
    import pandas as pd

    random, ids = np.random.default_rng(seed), np.arange(10_001, 10_001 + _CUSTOMERS)
    is_a_firm, came = random.random(_CUSTOMERS) < 0.3, random.integers(330, size=_CUSTOMERS)
    stays = np.minimum(random.exponential(400, _CUSTOMERS), 400 - came)
    later = random.poisson(stays * random.gamma(0.7, 0.012 + 0.012 * is_a_firm))
    who = np.repeat(np.arange(_CUSTOMERS), 1 + later)
    days = came[who] + (stays[who] * random.random(len(who)) * (np.diff(who, prepend=-1) == 0)) // 1
    orders = {
        "customer_id": ids[who],
        "day": pd.to_datetime(days.astype(int), unit="D", origin="2024-01-01"),
        "total": random.lognormal(3.5 + is_a_firm[who], 0.6).round(2),
    }
    customers = {"customer_id": ids, "kind": np.where(is_a_firm, "firm", "person")}
    return pd.DataFrame(customers), pd.DataFrame(orders).sort_values("day")
