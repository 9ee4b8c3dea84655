"""The results, as a command prints them."""

import sys
from typing import Any

import pandas as pd

from raytrain.messages import printable
from raytrain.reporting.text import show, table


def label(row: Any) -> str:
    """A result's model and variant, as its folder is named."""
    return f"{row.model}@{row.variant}" if row.variant else row.model


def show_results(results: pd.DataFrame) -> None:
    def cells(row: Any) -> list[str]:
        names = [row.dataset, label(row), row.trials]
        if pd.isna(row.test_mse):
            return [*names, "", "", "", "no result"]
        gap = "" if pd.isna(row.vs_bias) else f"{row.vs_bias:+.3f}"
        gap += "" if pd.isna(row.vs_bias_low) else f" [{row.vs_bias_low:+.3f}, {row.vs_bias_high:+.3f}]"
        spread = "" if pd.isna(row.repeat_mse_std) else f" ± {row.repeat_mse_std:.4f}"
        seeds = [] if pd.isna(row.repeat_mse) else [f"{row.repeat_mse:.4f}{spread} ({row.repeats})"]
        return [*names, f"{row.valid_mse:.4f}", f"{row.test_mse:.4f}", f"{row.test_mae:.4f}", gap, *seeds]

    headers = ["data set", "model", "trials", "valid MSE", "test MSE", "test MAE", "test less bias's [95%]"]
    headers += ["test MSE of other seeds"] * bool(results.repeat_mse.notna().any())
    if not sys.stdout.isatty():
        show(table(headers, map(cells, results.itertuples()), names=2))
        return
    # With its data set's name above it, a table fits in 80 columns.
    for name, rows in results.groupby("dataset", sort=False):
        print(f"\n{printable(str(name))}")
        show(table(headers[1:], (cells(row)[1:] for row in rows.itertuples()), names=1))
