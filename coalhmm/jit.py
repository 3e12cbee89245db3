"""The one place for numba options."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import extending
from numba.core import codegen

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels call an intrinsic without its definition's first argument, which numba's own types miss.
intrinsic: Any = extending.intrinsic
_njit: Any = numba.njit


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk and release the GIL."""
    return _njit(cache=True, nogil=True, error_model="numpy")(function)


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no arrays. It skips reference counts, which cost more than a short step does."""
    return _njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)


def helper(function: Function) -> Function:
    """A small function that only kernels call. LLVM inlines it into them."""
    return _njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)(
        function
    )


# What numba compiles for, which NUMBA_ENABLE_AVX and NUMBA_CPU_FEATURES can narrow.
_GIVEN_FEATURES = vars(numba.config)["CPU_FEATURES"]
CPU_FEATURES = (codegen.get_host_cpu_features() if _GIVEN_FEATURES is None else _GIVEN_FEATURES).split(",")
REGISTER = 16 if "+avx512f" in CPU_FEATURES else 8 if "+avx2" in CPU_FEATURES else 4  # float32 lanes
