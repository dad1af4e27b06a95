"""Damped least-squares steps, for a problem that changes little between them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

MANY_UNKNOWNS = 2000
"""From here, a factorisation costs more than the iterations that replace it."""
REUSES, ITERATIONS = 4, 6
ROUNDING = 1e-4
"""This share is added to the diagonal, so that float32 can factorise it."""


@dataclass
class NormalEquations:
    """A large system's Cholesky factor is kept, to precondition the next few."""

    factor: np.ndarray | None = None
    reuses: int = 0
    """How many more steps it is to serve."""

    def solve(
        self, jacobian: csr_array, residuals: np.ndarray, damping: np.ndarray
    ) -> np.ndarray:
        """The x (n,) that minimises `|jacobian @ x - residuals|² + damping @ x²`."""
        gradient = jacobian.T @ residuals.astype(np.float32)
        added = (damping + ROUNDING * jacobian.power(2).sum(0)).astype(np.float32)
        if not self.reuses:
            hessian = (jacobian.T @ jacobian).toarray()
            np.einsum("ii->i", hessian)[:] += added
            self.factor = cholesky(hessian.T, overwrite_a=True, check_finite=False)
            self.reuses = REUSES * (len(gradient) >= MANY_UNKNOWNS)
            return self._divided(gradient)
        self.reuses -= 1
        operator = partial(LinearOperator, (len(gradient),) * 2, dtype=np.float32)
        product = operator(lambda x: jacobian.T @ (jacobian @ x) + added * x)
        return cg(product, gradient, maxiter=ITERATIONS, M=operator(self._divided))[0]

    def _divided(self, vector: np.ndarray) -> np.ndarray:
        half = solve_triangular(self.factor, vector, "T", check_finite=False)
        return solve_triangular(self.factor, half, check_finite=False)
