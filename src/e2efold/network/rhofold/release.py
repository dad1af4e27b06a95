"""The authors' published checkpoint: where it comes from, and where it is kept."""

import shutil
from pathlib import Path

from e2efold.downloads import Progress, cache_folder, download, sha256_of
from e2efold.errors import InputError
from e2efold.formats.text import replacing

FILE_NAME = "rhofold_pretrained_params.pt"
REVISION = "4458c1c5484a3a10a7f3059b9f0e8ca0447b23ac"
URL = f"https://huggingface.co/cuhkaih/rhofold/resolve/{REVISION}/{FILE_NAME}"
SHA256 = "3adb621978dfcd7ea0dc0edeb520d249f423d61530df85ff58a1fad2f33e5608"
MEGABYTES = 508

PUBLISHED_PLDDT = {
    "3MEI": ("CCGCCGCGCCAUGCCUGUGGCGG", 71.448),
    "6TB7": ("GGCUUCAACAACCCCGUAGGUUGGGCCGAAAGGCAGCGAAUCUACUGGAGCC", 54.429),
    "4L81": (
        "GGAUCACGAGGGGGAGACCCCGGCAACCUGGGACGGACACCCAAGGUG"
        "CUCACACCGGAGACGGUGGAUCCGGCCCGAGAGGGCAACGAAGUCCGU",
        58.557,
    ),
}
"""Mean pLDDT (0-100) of the authors' code on single sequences, in ten cycles on an
Apple GPU, as published by the project vasanthsreeram/rhofold-mac."""
PLDDT_TOLERANCE = 0.5
"""Rounding can move a distance into the next recycling bin, so devices differ."""


def release_path() -> Path:
    """Where the checkpoint is kept, whether or not it is there yet."""
    return cache_folder() / FILE_NAME


def installed_release() -> Path:
    """The checkpoint. It is never downloaded unless the user asks for that."""
    if not release_path().is_file():
        raise InputError(
            "The rhofold weights are not installed. "
            f"Run `e2efold weights download rhofold` ({MEGABYTES} MB) once."
        )
    return release_path()


def download_release(url: str = URL, progress: Progress | None = None) -> Path:
    """Fetch the checkpoint from the authors, or from a mirror."""
    return download(url, release_path(), SHA256, progress)


def copy_release(source: Path) -> Path:
    """Install a copy that was fetched by other means."""
    check_release(source)
    with replacing(release_path()) as draft:
        shutil.copyfile(source, draft)
    return release_path()


def check_release(path: Path) -> None:
    """Refuse a file that is not the published one, byte for byte."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if sha256_of(path) != SHA256:
        raise InputError(
            f"{path} does not have the published SHA-256 of {FILE_NAME}. Download "
            "it again or, if it is another checkpoint, give its path as the model."
        )
