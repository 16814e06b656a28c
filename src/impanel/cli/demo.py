import shlex
from contextlib import chdir
from tempfile import TemporaryDirectory
from typing import Any

from .console import say
from .flags import JOBS, SEED, TIME, takes

_PAST, _OPEN, _CALLS = 4_000, 2_000, 100


@takes(TIME.replace(default=15), SEED, JOBS)
def demo(time: float, seed: int, jobs: int) -> None:
    """Answer one question on simulated loans: which borrowers should get a call?"""
    import pandas as pd

    from ..reports.formats import as_plain_text
    from ..reports.sections import sheet_of
    from . import app

    def run(command: str, *unshown: Any) -> None:
        say(f"\n$ impanel {command}\n", style="bold cyan")
        app([*shlex.split(command), *map(str, unshown)], standalone_mode=False)

    say(
        f"A lender can call {_CALLS} of {_OPEN:,} borrowers before they fall behind. Which ones?\n"
        f"It knows how {_PAST:,} past loans ended. All of them are simulated."
    )
    loans = _loans(seed)
    with TemporaryDirectory() as folder, chdir(folder):
        loans[:_PAST].to_csv("loans.csv", index=False)
        loans[_PAST:].drop(columns="status").to_csv("open.csv", index=False)
        fit = "fit loans.csv --target status --recall 0.8 -o loans.impanel"
        run(fit, "--time", time, "--seed", seed, "--jobs", jobs)
        run(f"predict loans.impanel open.csv --top {_CALLS} --keep loan_id -o calls.csv")
        calls = pd.read_csv("calls.csv")
    say(as_plain_text(sheet_of(calls.astype({"loan_id": str}).to_dict("records"), most=5)))
    late = loans["loan_id"][_PAST:][loans["status"] == "late"]
    say(
        f"\nOf those {_CALLS} borrowers, {calls['loan_id'].isin(late).sum()} did fall behind. "
        f"Calls at random would have reached about {_CALLS * len(late) / _OPEN:.0f}.",
        style="bold",
    )
    say("\nNext: impanel fit YOUR.csv --target COLUMN -o model.impanel --report report.html")


def _loans(seed: int) -> Any:
    import numpy as np
    import pandas as pd

    random, n = np.random.default_rng(seed), _PAST + _OPEN
    income, burden = random.lognormal(10.5, 0.4, n), random.beta(2, 5, n)
    missed, years = random.poisson(0.3, n), random.integers(0, 25, n)
    purpose = random.choice(["car", "home", "study", "business"], n)
    risk = 7 * burden + 1.1 * missed + 1.2 * (years < 2) + 0.9 * (purpose == "business")
    return pd.DataFrame(
        {
            "loan_id": np.arange(10_001, 10_001 + n),
            "purpose": purpose,
            "income": np.where(random.random(n) < 0.05, np.nan, income.round(-2)),
            "debt": (income * burden).round(-1),
            "missed_payments": missed,
            "years_employed": years,
            "status": np.where(risk + random.logistic(size=n) > 6.5, "late", "paid"),
        }
    )
