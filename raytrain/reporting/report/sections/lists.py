"""What the best ranking model recommends to a few users."""

from raytrain.reporting.lists import ITEMS, example_lists
from raytrain.reporting.report.document import Cell, Section, Table
from raytrain.reporting.results import Comparison
from raytrain.tasks import RANKING

HEADERS = ("User", "Their latest items", "Recommended", "What they chose")


def lists(comparisons: list[Comparison]) -> Section:
    tables: list[Table] = []
    for comparison in (comparison for comparison in comparisons if comparison.task is RANKING):
        if (winner := comparison.winner) and (predictions := winner.test_predictions()) is not None:
            rows = [
                [Cell(user), *(Cell("; ".join(items), prose=True) for items in item_lists)]
                for user, *item_lists in example_lists(predictions, comparison.details)
            ]
            tables.append(
                Table(f"{comparison.title}: {winner.label}", list(HEADERS), rows, folded=bool(tables))
            )
    note = (
        f"Test users drawn at random, with the first {ITEMS} items of each list. "
        "What they chose is in the test rows. With --items, titles stand in place of IDs."
    )
    return Section("Example lists", [note], tables)
