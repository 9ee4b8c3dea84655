import pytest

from raytrain import InputError
from raytrain.runs.config import sweep_config
from raytrain.runs.manifest import Manifest, load_run, start_run
from raytrain.runs.plan import plan


def start(folder, overwrite=False, models=("mf",), trials=2, **settings):
    config = sweep_config(None, settings, data="generated:100", models=models, trials=trials)
    start_run(folder, Manifest.of(config, plan(config), {}, {}), overwrite)
    return plan(config)


def test_a_run_keeps_its_studies_and_may_be_extended(tmp_path):
    start(tmp_path)
    assert start(tmp_path, trials=5) == load_run(tmp_path)[1].studies


def test_other_settings_are_refused_by_name_and_overwriting_spares_the_users_files(tmp_path):
    start(tmp_path, epochs=3)
    with pytest.raises(InputError, match="epochs was 3, and is now 4"):
        start(tmp_path, epochs=4)
    with pytest.raises(InputError, match="it has no study generated-100-0/mpcar"):
        start(tmp_path, epochs=3, models=("mf", "mpcar"))
    (tmp_path / "notes.txt").write_text("mine")
    start(tmp_path, overwrite=True, epochs=4)
    assert (tmp_path / "notes.txt").exists()
