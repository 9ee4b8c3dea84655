"""The size of each corpus, as in the MPCAR paper's Table 2."""

from raytrain.reporting.report.document import Cell, Section, Table
from raytrain.reporting.report.published import published_counts
from raytrain.reporting.results import Comparison
from raytrain.runs.manifest import CorpusSummary

COUNTS = ("users", "items", "reviews", "train", "valid", "test")
PUBLISHED = "Published*, users / items / reviews"


def corpora(comparisons: list[Comparison]) -> Section:
    # Both tasks have the same rows, so one of them stands for a data set's split.
    first = {c.baseline.study.comparison[1:]: c for c in reversed(comparisons)}.values()
    ready = [(c, c.corpus) for c in comparisons if c.corpus and c in first]
    sizes = Table.of("", (_row(*pair) for pair in ready))
    rules = (
        {"Data set": Cell(comparison.title), "Note": Cell(note, prose=True)}
        for comparison, corpus in ready
        for note in corpus.metadata.notes
    )
    notes = ["Counts are after repeated rows were dropped. The scale and the mean are of the training rows."]
    notes += ["* As the MPCAR paper counts them."] * (PUBLISHED in sizes.headers)
    return Section("Data", notes, [sizes, Table.of("Notes from preparing the data", rules, folded=True)])


def _row(comparison: Comparison, corpus: CorpusSummary) -> dict[str, Cell | str]:
    metadata, source = corpus.metadata, comparison.baseline.study.source
    unknown = "its own, or random" if source.kind == "file" else "random"
    paper = published_counts(source)
    return {
        "Data set": comparison.title,
        **{name.title(): f"{corpus.counts[name]:,}" for name in COUNTS},
        "Split": metadata.settings.split
        or {True: "its own", False: "random", None: unknown}[metadata.own_split],
        "Scale": f"{metadata.lowest:g} to {metadata.highest:g}" * metadata.has_ratings,
        "Mean": f"{metadata.mean:.2f}" * metadata.has_ratings,
        PUBLISHED: Cell(" / ".join(f"{count:,}" for count in paper.values()), tone="quiet"),
    }
