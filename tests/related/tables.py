"""Small related tables and series, and short ways to run them."""

import numpy as np
import pandas as pd

import foldwise
from foldwise.core.progress import Console
from foldwise.project.validation import parse_params
from foldwise.workflow.ingest import ingest

START = pd.Timestamp("2024-01-01")
ORDERS = {"orders": {"key": "customer", "time": "at"}}
LINEAR = {"linear": {"trials": 1}}


def make_shop(customers=80, seed=0):
    """Rows and their orders. The target follows what the customer spent in the last 30 days."""
    rng = np.random.default_rng(seed)
    count, names = customers * 25, np.array([f"C{number:03}" for number in range(customers)])
    orders = pd.DataFrame(
        {
            "customer": rng.choice(names, count),
            "at": START + pd.to_timedelta(rng.integers(0, 360 * 24, count), "h"),
            "amount": rng.gamma(2, 20, count).round(2),
            "channel": rng.choice(["web", "shop", "phone"], count),
        }
    )
    dates = START + pd.to_timedelta([150, 200, 250, 300, 340], "D")
    rows = pd.DataFrame({"customer": names}).merge(pd.DataFrame({"date": dates}), how="cross")
    pairs = rows.reset_index().merge(orders)
    recent = pairs[(pairs["at"] < pairs.date) & (pairs["at"] >= pairs.date - pd.Timedelta(days=30))]
    spent = recent.groupby("index").amount.sum().reindex(rows.index, fill_value=0)
    return rows.assign(y=spent + rng.normal(size=len(rows))), orders


def make_sales(sizes=(10, 200, 5000), days=300, seed=0):
    """Stores of very different sizes, which sell double at weekends and little on US holidays."""
    import holidays

    rng, dates = np.random.default_rng(seed), pd.date_range(START, periods=days)
    is_off = dates.isin(pd.to_datetime(list(holidays.country_holidays("US", years=[2024, 2025]))))
    pattern = np.where(dates.day_of_week >= 5, 2.0, 1.0) * np.where(is_off, 0.3, 1)
    parts = [
        pd.DataFrame({"store": f"S{at}", "date": dates, "y": size * pattern * rng.normal(1, 0.05, days)})
        for at, size in enumerate(sizes)
    ]
    return pd.concat(parts, ignore_index=True)


def ingested(rows, related=None, test=None, data=None, time="date", **sections):
    content = {"data": {"path": "rows", "target": "y"} | (data or {}), "split": {"time": time}}
    params = parse_params(content | {"families": LINEAR} | sections)
    return ingest(params, Console(is_silent=True), rows, test, related)


def fitted(rows, families=LINEAR, split=None, **sections):
    split = {"time": "date", "folds": 3} | (split or {})
    return foldwise.fit(rows, "y", families=families, split=split, verbose=False, **sections)
