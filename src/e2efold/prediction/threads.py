"""The same coordinates from the same seed, whatever the number of cores."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reproducible() -> Iterator[None]:
    """Keep linear algebra to one thread, then give the host its setting back.

    A sum's last digit depends on how it is split, and refinement magnifies that digit.
    """
    import scipy.linalg  # noqa: F401  only a library that is loaded can be limited
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        yield
