"""Values that stand for "none" stop a command, and the fix that it names works."""

import re

import numpy as np
import pandas as pd
import pytest

import raytrain

STARS = {1: 20, 2: 20, 3: 40, 4: 100, 5: 200}


@pytest.fixture
def prepare(run, tmp_path):
    def command(counts, *options, guests=()):
        ratings = np.random.default_rng(0).permutation(np.repeat(list(counts), list(counts.values())))
        frame = pd.DataFrame({"rating": ratings}).assign(user=lambda rows: (rows.index // 4).astype(str))
        frame.loc[: len(guests) - 1, "user"] = list(guests)
        frame.assign(item=frame.index % 25, text=frame.index).to_csv(tmp_path / "r.csv", index=False)
        return run("prepare", "--data", tmp_path / "r.csv", *options)

    return command


@pytest.mark.parametrize("extra", [{55: 1}, {99: 30}, {-1: 30}, {0: 150}, {6: 1}, {99: 5, -1: 5}])
def test_a_doubtful_rating_stops_with_the_counts_and_its_fix_leaves_it_out(extra, prepare):
    code, _, err = prepare(STARS | extra)
    assert (code, "4: 100, 5: 200" in err) == (2, True)
    code, _, err = prepare(STARS | extra, re.search(r"--scale=\S+", err)[0])
    assert (code, "The ratings go from 1 to 5, with a training mean of 4." in err) == (0, True)
    assert re.search(rf"{sum(extra.values())} rows? outside the scale of 1 to 5", err)


@pytest.mark.parametrize(
    ("counts", "scale"),
    [
        ({0: 8, 0.5: 10, 1: 30, 1.5: 30, 2: 60, 3: 90, 4: 40}, "0 to 4"),
        ({0: 200, 1: 50}, "0 to 1"),
        ({-1: 50, 0: 90, 1: 200}, "-1 to 1"),
        ({-2: 20, -1: 50, 0: 90, 1: 80, 2: 30}, "-2 to 2"),
        ({2: 10, 4: 10, 6: 40, 8: 90, 10: 200}, "2 to 10"),
        ({1: 30, 5: 200}, "1 to 5"),
        ({20: 10, 40: 10, 60: 40, 80: 90, 100: 200}, "20 to 100"),
        ({True: 200, False: 50}, "0 to 1"),
    ],
)
def test_an_ordinary_scale_needs_no_option(counts, scale, prepare):
    code, _, err = prepare(counts)
    assert (code, f"The ratings go from {scale}," in err) == (0, True)


def test_zeros_are_a_level_when_the_scale_says_so(prepare):
    assert "go from 0 to 5" in prepare(STARS | {0: 150}, "--scale=0:5")[2]


@pytest.mark.parametrize("scale", ["5:1", "5", "low:high", "7:9"])
def test_a_scale_that_cannot_be_meant_is_refused(scale, prepare):
    code, _, err = prepare(STARS, f"--scale={scale}")
    assert (code, "scale" in err) == (2, True)


@pytest.mark.parametrize("guest", ["0", "Guest", "no-account"])
def test_one_id_for_all_guests_is_named_and_each_of_its_rows_can_be_a_user(guest, prepare):
    code, _, err = prepare(STARS, guests=[guest] * 200)
    assert (code, f"--anonymous={guest}" in err) == (2, True)
    code, out, _ = prepare(STARS, f"--anonymous={guest}", guests=[guest] * 200)
    assert (code, out.splitlines()[-1].split()[1:4]) == (0, ["245", "25", "380"])


def test_guests_are_noticed_beside_an_active_user(prepare):
    assert "--anonymous=0" in prepare(STARS, guests=["0"] * 60 + ["keen"] * 25)[2]


def test_a_few_zeros_far_below_a_fine_scale_are_doubted(prepare):
    assert "--scale=80:99" in prepare(dict.fromkeys(range(80, 100), 20) | {0: 3})[2]


def test_new_reviews_are_held_to_the_models_scale(prepare, tmp_path):
    prepare(STARS)
    new = pd.DataFrame({"user": ["a", "b"], "item": "1", "rating": [99, 5]})
    model = raytrain.train(tmp_path / "r.csv", "item-knn", out=tmp_path / "found")
    with pytest.raises(raytrain.InputError, match="99, is off the model's scale of 1 to 5"):
        model.with_reviews(new)
    raytrain.train(tmp_path / "r.csv", "item-knn", scale=(1, 5), out=tmp_path / "given")
    assert raytrain.load(tmp_path / "given").with_reviews(new).predict(new).unseen_user.tolist() == [
        True,
        False,
    ]
