import io
import json
import os
from unittest.mock import Mock

import pandas as pd
import pytest
import typer

from raytrain.cli import app
from tests.support import MAIN, python, reviews


@pytest.fixture
def data(tmp_path):
    reviews().to_csv(tmp_path / "shop.csv", index=False)
    return tmp_path / "shop.csv"


def test_prepare_prints_the_counts(run):
    code, out, _ = run("prepare", "--data", "generated:1000")
    assert code == 0
    assert out.splitlines()[-1].split()[0::3][:2] == ["generated-1000-0", "1,000"]
    assert "800" in out


def test_the_error_recomputed_from_predict_is_the_one_reported(run, data, tmp_path):
    code, out, _ = run(
        "train", "--data", data, "--model", "mpcar", "--epochs", 2, "--out", tmp_path / "model"
    )
    assert code == 0
    assert [line.split()[1] for line in out.splitlines()[-2:]] == ["bias", "mpcar"]
    predicted, rows = pd.read_csv(io.StringIO(run("predict", tmp_path / "model", data)[1])), reviews()
    metrics = json.loads((tmp_path / "model/metrics.json").read_text())
    assert list(predicted.columns[:3]) == ["user", "item", "prediction"]
    assert predicted[["user", "item"]].equals(rows[["user", "item"]])
    errors = (predicted.prediction - rows.rating)[rows.split == "test"]
    assert (errors.pow(2).mean(), errors.abs().mean()) == pytest.approx(
        (metrics["test_mse"], metrics["test_mae"])
    )
    assert metrics["epochs"][0].keys() >= {"train_mse", "valid_mse", "train_seconds", "examples"}


def test_nothing_is_overwritten_unasked(run, data, tmp_path):
    train = ("train", "--data", data, "--model", "bias", "--out")
    assert [run(*train, tmp_path / "model", *more)[0] for more in ([], [], ["--overwrite"])] == [0, 2, 0]
    assert run(*train, tmp_path, "--overwrite")[0] == 2
    assert run("sweep", "--data", data, "--out", tmp_path, "--overwrite")[0] == 2
    assert run("predict", tmp_path / "model", data, "--out", data)[0] == 2
    assert len(pd.read_csv(data).columns) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep --data generated:100 --model mpcr", "Did you mean mpcar"),
        ("sweep --data generated:100 --set pointer=2", "Did you mean pointers"),
        ("sweep --data generated:100 --trials 0", "trials = 0"),
        ("sweep --data generated:100 --workers 4096", "--workers 4096 needs"),
        ("train --data generated:100 --model mpcn --set batch_size=999999", "the limit is 50,000,000"),
        ("sweep --config demmo", "Did you mean demo"),
        ("train --data missing.csv --model mf", "missing.csv: no such file"),
        ("train --data generated:100 --model mf --set dropout", "expected KEY=VALUE"),
        ("explain nowhere --user u --item i", "nowhere is not a model folder"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, message, run):
    code, out, err = run(*arguments.split())
    lines = [line for line in err.splitlines() if "with a training mean" not in line]
    assert (code, out, len(lines)) == (2, "", 1)
    assert message in err


def test_word_vectors_of_another_size_are_refused(run, data, tmp_path):
    (tmp_path / "vectors.txt").write_text("good 1 2 3\n")
    code, _, err = run(
        "train", "--data", data, "--model", "mpcar", "--set", f"word_vectors={tmp_path}/vectors.txt"
    )
    assert code == 2
    assert "--set word_dim=3" in err


def test_a_diverged_training_exits_1_and_saves_nothing(run, data, tmp_path):
    code, _, err = run(
        "train", "--data", data, "--model", "mpcar", "--set", "learning_rate=1e6", "--out", tmp_path / "m"
    )
    assert code == 1
    assert "diverged" in err
    assert not (tmp_path / "m").exists()


def test_overwriting_a_model_spares_the_users_own_files(run, data, tmp_path):
    train = ("train", "--data", data, "--model", "bias", "--overwrite", "--out")
    assert run(*train, tmp_path / "model")[0] == 0
    (tmp_path / "model/notes.txt").write_text("mine")
    (tmp_path / "model.json").write_text('{"from": "another program"}')
    assert [run(*train, out)[0] for out in (tmp_path / "model", tmp_path)] == [0, 2]
    assert (tmp_path / "model/notes.txt").exists()


def test_output_leaves_a_jobs_temporary_working_copy(run, data, tmp_path, monkeypatch):
    copy = tmp_path / "runtime_resources/working_dir_files/_ray_pkg_1"
    copy.mkdir(parents=True)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert run("train", "--data", data, "--model", "bias", "--out", "a/model")[0] == 0
    assert (tmp_path / "home/raytrain-runs/a/model/model.json").exists()
    assert not list(copy.iterdir())


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"torch", "ray", "pandas"}),
        ("sweep --model mpcr", {"torch", "ray", "pandas"}),
        ("train --data generated:100 --model mf --epochs 1", {"ray"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted):
    script = "import atexit, sys, raytrain.cli as c; atexit.register(lambda: print(*sys.modules)); c.main()"
    loaded = set(python("-c", script, *arguments.split()).stdout.splitlines()[-1].split())
    assert "raytrain.cli" in loaded
    assert not loaded & unwanted


def test_ids_in_any_script_come_back_in_any_locale(run, data, tmp_path):
    run("train", "--data", data, "--model", "bias", "--out", tmp_path / "model")
    (tmp_path / "pairs.csv").write_text("user,item\n李,Zoë\n", encoding="utf-8")
    predict = ("predict", tmp_path / "model", tmp_path / "pairs.csv")
    done = python("-c", MAIN, *predict, env=os.environ | {"PYTHONIOENCODING": "ascii"}, encoding="utf-8")
    assert done.stdout.splitlines()[1].startswith("李,Zoë,")


def test_an_interrupted_sweep_says_how_to_resume(run, data, monkeypatch):
    monkeypatch.setattr("raytrain.api.sweep.run_sweep", Mock(side_effect=KeyboardInterrupt))
    code, _, err = run("sweep", "--data", data, "--overwrite")
    assert code == 130
    assert "The same command, without --overwrite, resumes" in err


def test_every_option_has_help():
    commands = typer.main.get_command(app).commands.values()
    assert not [
        (command.name, option.name) for command in commands for option in command.params if not option.help
    ]


def test_tab_completion_offers_commands_and_models():
    def offered(line):
        asking = {
            "_RAYTRAIN_COMPLETE": "complete_bash",
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
        }
        return python("-c", MAIN, env=os.environ | asking).stdout.split()

    assert offered("raytrain re") == ["recommend", "report"]
    assert offered("raytrain sweep --model mpcar-") == ["mpcar-rg", "mpcar-plus"]
