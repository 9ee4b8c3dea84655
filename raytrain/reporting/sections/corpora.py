"""The size of each corpus, as in the MPCAR paper's Table 2."""

from raytrain.reporting.document import Cell, Section, Table
from raytrain.reporting.outcomes import Group
from raytrain.reporting.published import published_counts
from raytrain.runs.manifest import CorpusSummary

COUNTS = ("users", "items", "reviews", "train", "valid", "test")
PUBLISHED = "Published*, users / items / reviews"


def corpora(groups: list[Group]) -> Section:
    ready = [(group, group.corpus) for group in groups if group.corpus]
    sizes = Table.of("", (_row(*pair) for pair in ready))
    rules = (
        {"Data set": Cell(group.title), "Note": Cell(note, prose=True)}
        for group, corpus in ready
        for note in corpus.facts.notes
    )
    notes = ["Counts are after repeated rows were dropped. The scale and the mean are of the training rows."]
    notes += ["* As the MPCAR paper counts them."] * (PUBLISHED in sizes.headers)
    return Section("Data", notes, [sizes, Table.of("Notes from preparing the data", rules, folded=True)])


def _row(group: Group, corpus: CorpusSummary) -> dict[str, Cell | str]:
    facts, source = corpus.facts, group.baseline.study.source
    paper = published_counts(source)
    return {
        "Data set": group.title,
        **{name.title(): f"{corpus.counts[name]:,}" for name in COUNTS},
        "Split": facts.settings.split or ("its column, or random" if source.kind == "file" else "random"),
        "Scale": f"{facts.lowest:g} to {facts.highest:g}",
        "Mean": f"{facts.mean:.2f}",
        PUBLISHED: Cell(" / ".join(f"{count:,}" for count in paper.values()), tone="quiet"),
    }
