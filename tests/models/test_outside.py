"""Models from outside the package: the manual's example, and how a class is found."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import raytrain
from raytrain.models import registry
from raytrain.testing import check_model
from tests.models.outside import Activity
from tests.support import ROOT, reviews

EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs/your-own-model.md").read_text(), re.DOTALL)[1]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(registry, "_registered", {})
    (tmp_path / "mine.py").write_text(EXAMPLE)
    reviews().to_csv("shop.csv", index=False)
    yield
    sys.modules.pop("mine", None)


def forget():
    """As in a new process."""
    registry._registered.clear()
    del sys.modules["mine"]


def test_the_manuals_example_is_short_and_passes_every_check():
    assert len(EXAMPLE.splitlines()) < 40
    check_model("mine:NeuralMf")


def test_the_console_script_finds_a_module_in_the_working_folder():
    command = [
        Path(sys.executable).with_name("raytrain"),
        "train",
        "--data=shop.csv",
        "--model=mine:NeuralMf",
    ]
    done = subprocess.run(
        [*command, "--set=hidden=4", "--epochs=1", "--out=model"], env=os.environ | {"RAYTRAIN_FACTORS": "3"}
    )
    assert done.returncode == 0
    settings = json.loads(Path("model/model.json").read_text())["settings"]
    assert (settings["hidden"], settings["factors"]) == (4, 3)


def test_a_folder_cannot_have_a_module_imported(run):
    raytrain.train("shop.csv", "mine:NeuralMf", epochs=1, out="model")
    forget()
    code, _, err = run("predict", "model", "shop.csv")
    assert (code, "--model package.module:Class" in err, "mine" in sys.modules) == (2, True, False)
    assert run("predict", "model", "shop.csv", "--model", "mine:NeuralMf")[0] == 0


def test_an_entry_point_gives_a_model_a_name_and_lets_its_folders_load(tmp_path):
    raytrain.train("shop.csv", "mine:NeuralMf", epochs=1, out="earlier")
    forget()
    (installed := tmp_path / "mine-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[raytrain.models]\nneural-mf = mine:NeuralMf\n")
    assert raytrain.load("earlier").name == "mine:NeuralMf"
    assert raytrain.train("shop.csv", "neural-mf", epochs=1, out="model").name == "neural-mf"


def test_a_class_is_given_in_python_to_train_and_to_load():
    expected = raytrain.train("shop.csv", Activity, epochs=1, out="model").predict(reviews())
    registry._registered.clear()
    assert raytrain.load("model", Activity).predict(reviews()).equals(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model=mine:Other", "mine:Other cannot be imported"),
        ("--model=absent:Model", "No module named 'absent'"),
        ("--model=mine:nn", "not a subclass of raytrain.RatingModel"),
        ("--model=mine:NeuralMf --set=hidden=wide", "hidden = 'wide'"),
        ("--model=mine:NeuralMf --set=hiden=3", "Did you mean hidden"),
    ],
)
def test_a_wrong_name_or_setting_is_one_clear_error(options, message, run):
    code, _, err = run("sweep", "--data=shop.csv", *options.split())
    assert (code, err.count("\n")) == (2, 1)
    assert message in err
