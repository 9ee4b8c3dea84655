"""What --overwrite removes: only what the run wrote, and only what can be made again."""

from contextlib import suppress
from pathlib import Path

from raytrain.inference import saved
from raytrain.messages import say
from raytrain.runs.plan import Study
from raytrain.runs.records import model_folder, trial_folder
from raytrain.storage import Place, place, remove

_OUTPUTS = ("tune", "results.csv", "trials.csv", "report.html", "studies.db")


def clear_run(folder: Place, old: list[Study], prepared: set[str], broken: set[str]) -> None:
    """`prepared` and `broken` name the data sets that the new sweep could and could not read."""
    gone = {s.source.name for s in old if s.source.kind == "file" and not place(s.source.address).exists()}
    kept = ((gone - prepared) | broken) & {study.source.name for study in old}
    for name in sorted(kept):
        say(f"Keeping the earlier models of {name}, since its data cannot be read to make them again.")
    for study in old:
        if study.source.name not in kept:
            clear_study(folder, study)
    for name in _OUTPUTS:
        remove(folder / name)


def clear_study(folder: Place, study: Study) -> None:
    remove(trials := trial_folder(folder, study))
    model = model_folder(folder, study)
    for name in saved.CONTENTS:
        remove(model / name)
    for emptied in (trials.parent, model, model.parent):
        if isinstance(emptied, Path):
            with suppress(OSError):  # it holds another study, or the user's own files
                emptied.rmdir()
