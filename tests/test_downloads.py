import hashlib
import os

import numpy as np
import pytest
from loopback import serve

from e2efold.downloads import DownloadError, OfflineError, cache_folder, download

CONTENT = np.random.default_rng(0).bytes(600_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()
FILES = {"/weights": CONTENT}


def test_reports_progress_and_fetches_only_once(tmp_path):
    seen = []
    with serve(FILES) as server:
        for _ in range(2):
            path = download(
                f"{server.url}/weights",
                tmp_path / "new" / "weights",
                SHA256,
                lambda *state: seen.append(state),
            )
    assert path.read_bytes() == CONTENT
    assert len(server.requests) == 1
    assert len(seen) > 2
    assert seen[-1] == (len(CONTENT), len(CONTENT))


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_cut_transfer_is_continued(tmp_path, honours_ranges):
    with serve(FILES, cuts=2, honours_ranges=honours_ranges) as server:
        path = download(f"{server.url}/weights", tmp_path / "weights")
    assert path.read_bytes() == CONTENT
    assert [bool(asked) for asked in server.requests] == [False, True, True]


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"files": FILES, "cuts": 99}, "was cut"),
        ({"files": {"/weights": CONTENT[::-1]}}, "SHA-256"),
        ({"files": {}}, "404"),
    ],
)
def test_a_failure_leaves_nothing(tmp_path, behaviour, message):
    with serve(**behaviour) as server, pytest.raises(DownloadError, match=message):
        download(f"{server.url}/weights", tmp_path / "weights", SHA256)
    assert not list(tmp_path.iterdir())


def test_an_interrupt_leaves_nothing(tmp_path):
    def interrupt(*_):
        assert os.name == "nt" or not list(tmp_path.iterdir())  # nor would a kill
        raise KeyboardInterrupt

    with serve({"/small": b"x"}) as server, pytest.raises(KeyboardInterrupt):
        download(f"{server.url}/small", tmp_path / "small", progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_a_damaged_copy_is_replaced(tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(CONTENT[:100])
    with serve(FILES) as server:
        download(f"{server.url}/weights", path, SHA256)
    assert path.read_bytes() == CONTENT


def test_says_when_offline(tmp_path):
    with serve(FILES) as server:
        url = f"{server.url}/weights"
    with pytest.raises(OfflineError, match="offline"):
        download(url, tmp_path / "weights")


def test_the_cache_can_be_moved(tmp_path, monkeypatch):
    monkeypatch.setenv("E2EFOLD_CACHE", str(tmp_path))
    assert cache_folder() == tmp_path
