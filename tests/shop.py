"""A small made-up shop in several tables."""

import numpy as np
import pandas as pd

START, DAY = pd.Timestamp("2023-01-01"), pd.Timedelta(days=1)


def shop(seed=0, n_customers=60, n_invoices=900):
    """Customers, invoices, lines and products. Each customer buys at a pace of their own."""
    random = np.random.default_rng(seed)
    pace = random.gamma(0.8, size=n_customers)
    customers = pd.DataFrame(
        {
            "customer_id": 1_000 + np.arange(n_customers),
            "plan": random.choice(["a", "b"], n_customers),
        }
    )
    time = START + pd.to_timedelta(np.sort(random.integers(4 * 400, size=n_invoices)) * 6, "h")
    returned = time.normalize() + pd.to_timedelta(random.integers(1, 60, n_invoices), "D")
    invoices = pd.DataFrame(
        {
            "invoice_id": [f"R{i}" for i in range(n_invoices)],
            "customer_id": random.choice(customers["customer_id"], n_invoices, p=pace / pace.sum()),
            "time": time,
            "kind": random.choice(["sale", "refund"], n_invoices, p=[0.8, 0.2]),
            "total": np.where(
                random.random(n_invoices) < 0.1, np.nan, random.gamma(2, 30, n_invoices).round(2)
            ),
            "returned_on": returned.where(random.random(n_invoices) < 0.3),
        }
    )
    products = pd.DataFrame({"sku": [f"p{i}" for i in range(25)], "price": 0.5 + np.arange(25)})
    lines = pd.DataFrame(
        {
            "invoice_id": random.choice(invoices["invoice_id"], 2 * n_invoices),
            "sku": random.choice(products["sku"], 2 * n_invoices),
            "quantity": random.integers(1, 6, 2 * n_invoices),
        }
    )
    return customers, {"invoices": invoices, "lines": lines, "products": products}


def cut_at(tables, date):
    """The tables as they stood at that moment."""
    invoices = tables["invoices"][tables["invoices"]["time"] < date]
    invoices = invoices.assign(
        returned_on=invoices["returned_on"].where(lambda days: days < date.normalize())
    )
    lines = tables["lines"][tables["lines"]["invoice_id"].isin(invoices["invoice_id"])]
    return tables | {"invoices": invoices, "lines": lines}
