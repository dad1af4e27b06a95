"""G-quadruplexes, which no base-pair model here can form: the user should know."""

import re

from e2efold.molecule.sequence import RnaSequence

MOTIF = re.compile(r"G{3,}(?:.{1,7}?G{3,}){3}|G{2,}(?:[AGU]{1,3}?G{2,}){3}")
"""Three quartets with loops of up to 7 nt, the rule of Huppert and Balasubramanian
(2005); or two, which are weaker, with short loops and no C to pair with."""
MOST_LISTED = 3


def quadruplex_notes(sequence: RnaSequence) -> tuple[str, ...]:
    """One note if some chain has four close runs of G, with their positions."""
    found, offset = [], 0
    for chain in sequence.chains:
        for match in MOTIF.finditer(chain):
            found.append(f"{offset + match.start() + 1}-{offset + match.end()}")
        offset += len(chain)
    if not found:
        return ()
    places = ", ".join(found[:MOST_LISTED])
    if len(found) > MOST_LISTED:
        places += f" and {len(found) - MOST_LISTED} more stretches"
    return (f"Positions {places} could form a G-quadruplex, which is not predicted.",)
