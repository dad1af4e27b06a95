import gzip

import pytest

from e2efold.errors import InputError
from e2efold.formats.text import (
    check_writable,
    file_stem,
    file_suffix,
    is_file,
    read_text,
    replacing,
    write_text,
)

TEXT = ">тРНК\nACGU\n"


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_what_editors_save(tmp_path, encoding, newline, zipped):
    content = TEXT.replace("\n", newline).encode(encoding)
    (tmp_path / "a").write_bytes(gzip.compress(content) if zipped else content)
    assert read_text(tmp_path / "a") == TEXT


def test_names_the_file_that_cannot_be_read(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"ACGU" * 999)[:-9])
    for name in ("cut.gz", "absent", "."):
        with pytest.raises(InputError, match="Cannot read"):
            read_text(tmp_path / name)


@pytest.mark.parametrize("name", ["new/a.txt", "a.txt.gz"])
def test_writes_what_it_reads(tmp_path, name):
    write_text(tmp_path / name, TEXT)
    assert read_text(tmp_path / name) == TEXT


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_knows_beforehand_where_it_cannot_write(tmp_path):
    write_text(tmp_path / "file", "")
    check_writable(tmp_path / "new" / "folders" / "a.cif")
    for path in (tmp_path, tmp_path / "file" / "a.cif"):
        with pytest.raises(InputError, match="Cannot write"):
            check_writable(path)


def test_file_names():
    assert (file_stem("x/1.2.CIF.GZ"), file_suffix("x/1.2.CIF.GZ")) == ("1.2", ".cif")
    assert not is_file("ACGU" * 9999)
