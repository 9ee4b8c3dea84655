"""Installed outside the checkout, the package has all that a sweep needs."""

import os
import shutil
import subprocess

import pandas as pd
import pytest

from tests.support import ROOT, python, reviews

PACKAGED = ("raytrain", "tune_spaces", "pyproject.toml", "README.md", "LICENSE", ".gitignore")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")


def as_wheel(source):
    python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", source / "dist", source, check=True)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    git = ("git", "-C", source, "-c", "user.name=raytrain", "-c", "user.email=raytrain@example.com")
    for step in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "--message", "All")):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "arguments"), [(as_wheel, "--config demo"), (as_git_url, "--data shop.csv --model mf")]
)
def test_an_installed_copy_runs_a_sweep(form, arguments, tmp_path):
    (source := tmp_path / "source").mkdir()
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    python("-m", "pip", "install", *OFFLINE, "--target", tmp_path / "site", form(source), check=True)
    shutil.rmtree(source)
    reviews().to_csv(tmp_path / "shop.csv", index=False)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    spaces = python("-c", "from raytrain.runs.files import SPACES; print(SPACES)", **outside).stdout
    assert spaces.startswith(str(tmp_path / "site"))
    sweep = ("sweep", *arguments.split(), "--trials", 1, "--epochs", 1, "--out", "run")
    done = python(tmp_path / "site/bin/raytrain", *sweep, **outside)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(tmp_path / "run/results.csv").test_mse.notna().all()
    assert (tmp_path / "run/report.html").is_file()
