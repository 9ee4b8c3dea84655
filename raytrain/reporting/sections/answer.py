"""The best model for each data set, and whether it beats the baseline."""

from raytrain.messages import counted
from raytrain.reporting.document import Cell, Section, Table, Tone, difference, error
from raytrain.reporting.outcomes import Group, ranked

VERDICTS: dict[Tone, str] = {"good": "Yes", "bad": "No: it is worse", "quiet": "Unclear"}
CLAIMS = {"good": "and it beats", "bad": "but on test it is worse than", "quiet": "but does not clearly beat"}


def answer(groups: list[Group]) -> Section:
    note = (
        "The best model is the one with the lowest validation MSE; test scores have no part in the choice. "
        "It beats bias, the mean plus a bias for each user and item, only if the whole paired 95% interval "
        "of their difference in test MSE is below zero."
    )
    return Section("Best models", [note], [Table.of("", map(_row, groups))])


def summary(groups: list[Group]) -> str:
    """The answer in one sentence."""
    scored = [(g, g.winner) for g in groups if g.winner and g.winner.test_mse is not None]
    if not scored:
        return "No chosen model has been scored on the test rows yet."
    if all(len(ranked(group.outcomes)) <= 1 for group in groups):
        return "Only the bias baseline has a result."
    ending = ", so far." if any(group.unfinished for group in groups) else "."
    if len(groups) > 1:
        wins = sum(bool(winner.vs_bias and winner.vs_bias.tone == "good") for _, winner in scored)
        whole = len({group.baseline.study.source for group in groups}) == len(groups)
        places = counted(len(scored), "data set" if whole else "split")
        return f"The best model clearly beats bias on {wins} of {places}{ending}"
    group, winner = scored[0]
    if winner.vs_bias is None:
        return f"On {group.title}, no model does better than bias on validation{ending}"
    return f"{winner.label} is the best model for {group.title}, {CLAIMS[winner.vs_bias.tone]} bias{ending}"


def _row(group: Group) -> dict[str, Cell | str]:
    winner = group.winner
    if winner is None:
        return {"Data set": group.title, "Best model": Cell("no result", tone="quiet", prose=True)}
    return {
        "Data set": group.title,
        "Best model": Cell(winner.label + " (so far)" * group.unfinished, strong=True, prose=True),
        "Beats bias?": _verdict(group),
        "Valid MSE": error(winner.valid_mse),
        "Test MSE": error(winner.test_mse),
        "Other seeds": winner.over_seeds("mse"),
        "Test MSE of bias": error(group.baseline.test_mse),
        "Difference (95%)": difference(winner.vs_bias),
    }


def _verdict(group: Group) -> Cell:
    winner, *others = ranked(group.outcomes)
    if winner is group.baseline:
        return Cell("No model does" if others else "Nothing to compare", tone="quiet", prose=True)
    if winner.vs_bias is None:
        return Cell("Not tested yet", tone="quiet", prose=True)
    tone = winner.vs_bias.tone
    return Cell(VERDICTS[tone], strong=tone != "quiet", tone=tone, prose=True)
