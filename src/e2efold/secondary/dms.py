"""DMS reactivities as pseudo-energies, by the likelihood model of Eddy (2014)."""

from functools import cache

import numpy as np
import RNA

from e2efold.secondary.vienna import RT

HIGHEST = 1.0
"""Higher reactivities count as this: under ten of ViennaRNA's paired examples lie
beyond it, too few to estimate a density from."""
GRID = np.linspace(0, HIGHEST, 101)


def pairing_costs(reactivities: np.ndarray) -> np.ndarray:
    """What each base pays to pair, in kcal/mol; 0 where there are no data. (L,)."""
    return np.nan_to_num(np.interp(reactivities, GRID, _cost_curve()))


@cache
def _cost_curve() -> np.ndarray:
    """RT ln P(reactivity | unpaired) / P(reactivity | paired), on `GRID`.

    The densities come from the measured reactivities that ViennaRNA ships.
    """
    from scipy.stats import gaussian_kde  # slow to import

    unpaired = gaussian_kde(RNA.probing_data_prior_probing_DMS_unpaired)(GRID)
    paired = gaussian_kde(RNA.probing_data_prior_probing_DMS_paired)(GRID)
    return np.maximum.accumulate(RT * np.log(unpaired / paired))
