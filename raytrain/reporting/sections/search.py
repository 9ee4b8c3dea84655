"""What the search chose, and which settings mattered to it."""

import warnings

import optuna
import pandas as pd

from raytrain.reporting.document import Cell, Section, Table
from raytrain.reporting.outcomes import Group, Outcome
from raytrain.runs.proposals import as_optuna

FEWEST_TRIALS = 5


def importance(groups: list[Group]) -> Section:
    note = (
        "Each searched setting's share in what sets a study's best trials apart (PED-ANOVA), averaged over "
        f"data sets. It needs {FEWEST_TRIALS} scored trials, and is rough until there are dozens."
    )
    shares: dict[str, list[dict[str, float]]] = {}
    for outcome in (outcome for group in groups for outcome in group.outcomes):
        if found := _shares(outcome):
            shares.setdefault(outcome.label, []).append(found)
    rows = (
        {"Model": Cell(label), "Studies": Cell(str(len(found)))}
        | {str(key): Cell(f"{mean:.0%}", bar=mean) for key, mean in pd.DataFrame(found).mean().items()}
        for label, found in shares.items()
    )
    chosen = (
        _chosen(group, outcome) for group in groups for outcome in group.outcomes if outcome.study.space
    )
    tables = [Table.of("Importance", rows), Table.of("Chosen settings", filter(None, chosen), folded=True)]
    return Section("Searched settings", [note], tables)


def _shares(outcome: Outcome) -> dict[str, float]:
    scored = [trial for trial in outcome.trials if trial.valid_mse is not None]
    if len(scored) < FEWEST_TRIALS or len(outcome.study.space) < 2:
        return {}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = optuna.create_study(sampler=optuna.samplers.RandomSampler())
    search.add_trials(as_optuna(outcome.study, trial) for trial in scored)
    # Optuna warns of small studies, as the section's note does.
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator()
        shares = optuna.importance.get_param_importances(search, evaluator=evaluator)
    return {key: shares[key] for key in outcome.study.space if key in shares}


def _chosen(group: Group, outcome: Outcome) -> dict[str, Cell | str]:
    if outcome.best is None:
        return {}
    values = {k: f"{v:.3g}" if isinstance(v, float) else str(v) for k, v in outcome.best.searched.items()}
    names = {"Data set": Cell(group.title), "Model": Cell(outcome.label, prose=True)}
    return {**names, "Trial": str(outcome.best.number), **values}
