"""How far apart residues are along the chain and across base pairs."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from e2efold.molecule.pairs import BasePairs


def fewest_steps(links: np.ndarray, pairs: BasePairs, **options: Any) -> np.ndarray:
    """Shape (L, L), and infinite for no way. `options` are those of SciPy's `dijkstra`.

    `links` (L - 1,) tells which residues are bonded to the next.
    """
    ends = np.vstack([np.flatnonzero(links)[:, None] + [0, 1], pairs.indices])
    graph = coo_array(
        (np.ones(len(ends)), ends.T.astype(np.int32)), (pairs.length,) * 2
    )
    return dijkstra(graph.tocsr(), directed=False, unweighted=True, **options)
