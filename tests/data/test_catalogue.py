import gzip
import zipfile

import numpy as np
import pytest

from raytrain import InputError
from raytrain.data.catalogue import Entry, catalogue, fetch
from raytrain.data.vectors import find_vectors
from raytrain.storage import cache_folder

WHOLE = gzip.compress(b"one\ntwo\nthree\n", mtime=0)


@pytest.fixture
def entry(server):
    return Entry(url=f"{server.url}/reviews.json.gz", lines=3)


def test_a_file_is_downloaded_once(server, entry):
    (server.folder / "reviews.json.gz").write_bytes(WHOLE)
    assert fetch(entry).read_bytes() == fetch(entry).read_bytes() == WHOLE
    assert server.requests == ["/reviews.json.gz"]


@pytest.mark.parametrize(
    "content",
    [None, WHOLE[:-9], b"<html>Sign in</html>", gzip.compress(b"one\n", mtime=0)],
    ids=["missing", "cut", "page", "short"],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(content, server, entry):
    if content:
        (server.folder / "reviews.json.gz").write_bytes(content)
    place = cache_folder() / "downloads" / "reviews.json.gz"
    with pytest.raises(InputError) as error:
        fetch(entry)
    assert entry.url in str(error.value)
    assert f"Save that file as {place}" in str(error.value)
    assert {path.suffix for path in place.parent.iterdir()} <= {".lock"}


def test_a_file_put_there_by_hand_is_checked_and_kept(server, entry):
    place = cache_folder() / "downloads" / "reviews.json.gz"
    place.parent.mkdir(parents=True)
    place.write_bytes(WHOLE)
    assert fetch(entry) == place
    place.write_bytes(WHOLE[:-9])
    with pytest.raises(InputError, match="not a whole copy"):
        fetch(entry)
    assert place.exists()
    assert not server.requests


def test_the_mirror_replaces_the_host(server, monkeypatch):
    (server.folder / "reviews.json.gz").write_bytes(WHOLE)
    monkeypatch.setenv("RAYTRAIN_MIRROR", server.url)
    assert fetch(Entry(url=f"{server.url}/gone/reviews.json.gz", lines=3)).read_bytes() == WHOLE


def test_the_real_subset_passes_its_check(real_data, server, monkeypatch):
    name = "reviews_Musical_Instruments_5.json.gz"
    (server.folder / name).symlink_to(real_data / name)
    monkeypatch.setenv("RAYTRAIN_MIRROR", server.url)
    assert fetch(catalogue().data["Musical_Instruments"]).name == name


def test_word_vectors_come_from_a_release_or_a_file(server, tmp_path, monkeypatch):
    lines = "good 1 2\nunused 3 4\n" + "".join(f"filler{n} 0 0\n" for n in range(399_998))
    with zipfile.ZipFile(server.folder / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", lines)
    monkeypatch.setenv("RAYTRAIN_MIRROR", server.url)
    (tmp_path / "own.vec").write_text("2 2\ngood 1 2\nunused 3 4\n")
    for name in ("glove.6B.50d", str(tmp_path / "own.vec")):
        np.testing.assert_array_equal(find_vectors(name).read(["absent", "good"]), [[0, 0], [1, 2]])
    (tmp_path / "own.vec").write_text("bad 1 2\ngood 1\n")
    with pytest.raises(InputError, match="line 2"):
        find_vectors(str(tmp_path / "own.vec")).read(["good"])
