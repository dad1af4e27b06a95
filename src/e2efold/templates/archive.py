"""Downloading the structures of our data sets from the wwPDB archive."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from e2efold.downloads import DownloadError, OfflineError, download
from e2efold.errors import InputError

ARCHIVE = "https://files.wwpdb.org/pub/pdb/data/structures/divided/mmCIF"
PARALLEL_DOWNLOADS = 4


def entry_url(pdb_id: str, archive: str = ARCHIVE) -> str:
    """The archive groups entries by the two middle characters of their id."""
    if not re.fullmatch("[1-9][A-Za-z0-9]{3}", pdb_id):
        raise InputError(f"{pdb_id!r} is not a PDB id.")
    name = pdb_id.lower()
    return f"{archive.rstrip('/')}/{name[1:3]}/{name}.cif.gz"


def fetch_entries(
    ids: Sequence[str],
    folder: Path,
    skipped: Callable[[str], None],
    archive: str = ARCHIVE,
) -> Iterator[Path]:
    """Download what `folder` lacks, and give each file as it is ready.

    `skipped` is told of each entry that the archive refuses, such as an obsolete one.
    """
    urls = {pdb_id: entry_url(pdb_id, archive) for pdb_id in ids}
    pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
    try:
        transfers = [
            pool.submit(download, url, folder / f"{pdb_id.upper()}.cif.gz")
            for pdb_id, url in urls.items()
        ]
        for transfer in transfers:
            try:
                yield transfer.result()
            except OfflineError:
                raise
            except DownloadError as error:
                skipped(str(error))
    finally:
        pool.shutdown(cancel_futures=True)
