import gzip
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from raytrain import InputError
from raytrain.data.building.vectors import find_vectors
from raytrain.data.catalogue import Entry, catalogue
from raytrain.data.sources import remote
from raytrain.data.sources.downloads import Downloads
from raytrain.storage import cache_folder
from raytrain.storage.writing import partial_prefix
from tests.support import amazon_file, glove_zip, reviews

WHOLE = gzip.compress(b"one\ntwo\nthree\n", mtime=0)


@pytest.fixture(autouse=True)
def _mirror(server, monkeypatch):
    monkeypatch.setenv("RAYTRAIN_MIRROR", server.url)
    monkeypatch.setattr(remote, "RETRY_SECONDS", (0, 0))


@pytest.fixture
def entry(server):
    (server.folder / "reviews.json.gz").write_bytes(WHOLE)
    return Entry(url=f"{server.url}/elsewhere/reviews.json.gz", lines=3)


def fetch(entry):
    return Downloads().file(entry)


def first_values(name="glove.6B.50d"):
    return find_vectors(name, Downloads()).read(["absent", "good"])[:, 0].tolist()


def test_a_file_is_downloaded_once_from_the_mirror(server, entry):
    assert fetch(entry).read_bytes() == fetch(entry).read_bytes() == WHOLE
    assert server.requests == ["/reviews.json.gz"]


def test_a_folder_can_be_the_mirror(server, entry, monkeypatch):
    monkeypatch.setenv("RAYTRAIN_MIRROR", server.folder.as_uri())
    assert fetch(entry).read_bytes() == WHOLE
    assert not server.requests


@pytest.mark.parametrize(
    "content",
    [None, WHOLE[:-9], b"<html>Sign in</html>", gzip.compress(b"one\n", mtime=0)],
    ids=["missing", "cut", "page", "short"],
)
def test_a_bad_download_is_not_retried_leaves_nothing_and_says_what_to_do(content, server, entry):
    served, place = server.folder / "reviews.json.gz", cache_folder() / "downloads" / "reviews.json.gz"
    served.write_bytes(content) if content else served.unlink()
    with pytest.raises(InputError, match=f"{server.url}/reviews.json.gz .* Save that file as {place}"):
        fetch(entry)
    assert len(server.requests) == 1
    assert {path.suffix for path in place.parent.iterdir()} <= {".lock"}


@pytest.mark.parametrize(("ranges", "starts"), [(True, [0, 17, 25]), (False, [0, 0, 0])])
def test_a_broken_transfer_goes_on_from_where_it_stopped(ranges, starts, server, entry):
    server.ranges, server.faults = ranges, [503, 0.5, 0.5]
    assert fetch(entry).read_bytes() == WHOLE
    assert server.starts == starts


def test_a_server_that_keeps_failing_is_given_up(server, entry):
    server.faults = [503] * 9
    with pytest.raises(InputError, match="503"):
        fetch(entry)
    assert len(server.requests) == 3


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


def test_the_real_subset_passes_its_check(real_data, server):
    name = "reviews_Musical_Instruments_5.json.gz"
    (server.folder / name).symlink_to(real_data / name)
    assert fetch(catalogue().data["Musical_Instruments"]).name == name


@pytest.mark.parametrize("last_line", ["<unk> 0\n", ""], ids=["hub", "Stanford"])
@pytest.mark.parametrize("way", ["ranges", "whole", "by hand"])
def test_both_copies_of_glove_are_accepted(way, last_line, server):
    glove_zip(served := server.folder / "glove.6B.zip", last_line)
    server.ranges, kept = way == "ranges", cache_folder() / "downloads/glove.6B.zip"
    if way == "by hand":
        kept.parent.mkdir(parents=True)
        shutil.copy(served, kept)
    assert first_values() == [0, 0.5]
    requests = len(server.requests)
    assert first_values() == [0, 0.5]
    assert len(server.requests) == requests
    assert first_values("glove.6B.100d") == [0, 1]
    assert kept.exists() == (way != "ranges")
    if way != "ranges":
        assert len(server.requests) == (way == "whole")


def test_one_member_is_fetched_without_the_rest_even_if_its_transfer_breaks(server, capsys):
    glove_zip(server.folder / "glove.6B.zip")
    server.faults = [1, 1, 1, 1, 0.5, 0.5]  # after the archive's size and its index
    assert first_values() == [0, 0.5]
    assert min(server.starts[1:]) > 200_000
    assert "the transfer broke" in capsys.readouterr().err


@pytest.mark.parametrize("ranges", [True, False])
def test_damaged_vectors_are_downloaded_once_for_all_data_sets(ranges, server, run):
    glove_zip(served := server.folder / "glove.6B.zip")
    content = bytearray(served.read_bytes())
    content[content.index(b"glove.6B.50d.txt") + 99] ^= 1
    served.write_bytes(content)
    server.ranges = ranges
    data = [f"--data=generated:100:{seed}" for seed in range(6)]
    code, _, err = run("sweep", *data, "--set", "word_vectors=glove.6B.50d")
    assert (code, err.count("Downloading")) == (2, 1)
    assert "Could not download" in err


def test_a_missing_subset_is_asked_for_once_for_all_its_splits(server, run, tmp_path):
    (tmp_path / "own.yaml").write_text("grid: {split_seed: [1, 2, 3]}")
    assert run("sweep", "--config", tmp_path / "own.yaml", "--data", "Baby")[0] == 2
    assert server.requests == ["/reviews_Baby_5.json.gz"]


def test_an_interruption_ends_a_transfer_that_has_stalled(monkeypatch):
    monkeypatch.delenv("RAYTRAIN_MIRROR")
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 999)
    with ThreadPoolExecutor() as pool, socket.create_server(("127.0.0.1", 0)) as listening:
        with Downloads() as downloads:
            transfer = pool.submit(
                downloads.file, Entry(url=f"http://127.0.0.1:{listening.getsockname()[1]}/a.gz")
            )
            connection, _ = listening.accept()
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nonly this")
            while not downloads.opened:
                time.sleep(0.01)
        with connection, pytest.raises(InputError, match="Could not download"):
            transfer.result(timeout=30)


def test_what_a_killed_download_left_is_removed(entry):
    left = cache_folder() / "downloads" / f"{partial_prefix(Path(entry.file_name))}earlier"
    left.mkdir(parents=True)
    fetch(entry)
    assert not left.exists()


def test_a_cached_corpus_needs_neither_its_download_nor_its_vectors(server, run):
    subset = catalogue().data["Musical_Instruments"]
    (server.folder / subset.file_name).write_bytes(amazon_file(reviews(), subset.lines))
    glove_zip(server.folder / "glove.6B.zip")
    command = ("prepare", "--data=Musical_Instruments", "--set=word_vectors=glove.6B.50d")
    first = run(*command)
    shutil.rmtree(cache_folder() / "downloads")
    server.requests.clear()
    assert (run(*command)[:2], server.requests) == ((0, first[1]), [])


def test_word_vectors_come_from_a_file_too(tmp_path):
    (own := tmp_path / "own.vec").write_text("2 2\ngood 1 2\nunused 3 4\n")
    np.testing.assert_array_equal(
        find_vectors(str(own), Downloads()).read(["absent", "good"]), [[0, 0], [1, 2]]
    )
    own.write_text("bad 1 2\ngood 1\n")
    with pytest.raises(InputError, match="line 2"):
        first_values(str(own))
