"""Every use of a part of Numba that may change without notice. They are of two kinds.

Tuning: options that Numba does not document, and intrinsics that write LLVM's instructions. A
small kernel that uses them all is run when this module is imported, from the cache like any other.
If it fails, `TUNED` is False, and `jit.py` and `lanes.py` use only what Numba documents.

The cache: the names of its files, and the object that reads and writes them. If that object is not
as expected, it is left to work as Numba made it.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from seqdiv.runtime.sources import compute_fingerprint

LANES = 32

#: What Numba documents: release the GIL, and do not raise on a division by zero.
PLAIN_OPTIONS = {"nogil": True, "error_model": "numpy"}
#: No wrapper is built for callers in C, nor one for Python to call a helper.
ALLOCATING_OPTIONS = PLAIN_OPTIONS | {"no_cfunc_wrapper": True, "_nrt": True}
#: Without Numba's runtime (NRT), code cannot make arrays and counts no references to them.
KERNEL_OPTIONS = ALLOCATING_OPTIONS | {"_nrt": False}
INLINED_OPTIONS = KERNEL_OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}

#: What hinders compiling has a logger of its own, which speaks even when the jobs' is disabled.
_log = logging.getLogger("seqdiv.compiler")


@cache
def _say_once(message: str, log: logging.Logger = _log) -> None:
    """Log a message, unless this process has done so already."""
    log.info(message)


def compile_inlined(function: Any, options: dict[str, Any]) -> Any:
    """Return `function`, to be compiled into its callers.

    `numba.njit` would compile it anew for each constant that is passed to it, and this does not.
    """
    return register_jitable(**options)(function)


# The cache


def compile_cached(function: Any, options: dict[str, Any], announce: bool = True) -> Any:
    """Return `function`, to be compiled at its first call and kept on disk if that is possible.

    Numba notices an edit to the function's own file only. But it names the cache's files after
    the function, which therefore bears a hash of all its sources while the cache is set up.
    """
    module = function.__globals__
    file, package = function.__code__.co_filename, module.get("__package__") or ""
    sources = _fingerprint_once(file, package, id(module.get("__spec__")))
    if sources is None:
        return numba.njit(function, **options)
    key = repr((sources, options, numba.__version__, llvmlite.__version__))
    label = f"{function.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    name, function.__qualname__ = function.__qualname__, label
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:
        if announce:
            _say_once("found no writable folder for compiled code; set NUMBA_CACHE_DIR to keep it")
        return numba.njit(function, **options)
    finally:
        function.__qualname__ = name
    compiled.__qualname__ = name
    with suppress(AttributeError):
        compiled._cache = _ForgivingCache(
            compiled._cache, label, options.get("_nrt", True), announce
        )
    return compiled


@lru_cache(maxsize=1)
def _fingerprint_once(file: str, package: str, execution: int) -> str | None:
    """Return one fingerprint for all the kernels of a module. A reload is a new `execution`."""
    return compute_fingerprint(Path(file), package)


class _ForgivingCache:
    """A stand-in for Numba's cache of one kernel, which turns each of its failures into a miss."""

    def __init__(self, inner: Any, label: str, allocates: bool, announce: bool) -> None:
        self._inner, self._load, self._save = inner, inner.load_overload, inner.save_overload
        self._folder, self._label = Path(inner.cache_path), label
        self._allocates, self._announce = allocates, announce

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def load_overload(self, *arguments: Any, **keywords: Any) -> Any:
        """Return the compiled code for a signature, or None if it is missing or damaged."""
        try:
            found = self._load_quickly(*arguments, **keywords)
        except Exception:  # unpickling a damaged file can raise nearly anything
            self._discard()
            found = None
        if found is None and self._announce:
            notice = "compiling code for this kind of job; `seqdiv compile` does it for all kinds"
            _say_once(notice, logging.getLogger("seqdiv"))
        return found

    def _load_quickly(self, *arguments: Any, **keywords: Any) -> Any:
        """Load code that does not allocate without Numba's preparations, and other code with them.

        Numba first imports all that it can compile, SciPy's BLAS included, and starts the NRT. That
        is a third of a small command's time.
        """
        if not self._allocates:
            with suppress(AttributeError, TypeError):
                return self._inner._load_overload(*arguments, **keywords)
        return self._load(*arguments, **keywords)

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        """Keep compiled code on disk, or say once that this is not possible."""
        try:
            self._save(*arguments, **keywords)
        except Exception:
            # The index is written before the code, so it may now point at other code.
            self._discard()
            _say_once(f"cannot keep compiled code in {self._folder}; set NUMBA_CACHE_DIR elsewhere")

    def _discard(self) -> None:
        """Remove this kernel's files. Numba would stumble on a damaged index again as it saves."""
        with suppress(OSError):
            for path in self._folder.glob(f"*.{self._label}-*.nb[ic]"):
                path.unlink(missing_ok=True)


# Intrinsics. Each takes the types of its arguments, and returns its signature and a function
# that writes its instructions. `lanes.py` and `jit.py` say what they do.


class _Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of LANES numbers."""

    def __init__(self, element: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.element = element


def _emit_run_address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    """Write the instructions that point to a run of LANES items, given an array and its number."""
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = context.get_value_type(_Lanes(array.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Emit LLVM's hint to fetch one item of an array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, keep_cached, as_data = word(0), word(3), word(1)
        builder.call(hint, [address, to_read, keep_cached, as_data])

    return types.void(array, types.int64), generate


def _load(typing: Any, array: Any, run: Any) -> Any:
    """Emit a load of one run of an array's items into lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _emit_run_address(context, builder, array, arguments), align=array.dtype.bitwidth // 8
        )

    return _Lanes(array.dtype)(array, types.int64), generate


def _store(typing: Any, array: Any, run: Any, value: Any) -> Any:
    """Emit a store of lanes into one run of an array's items."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2],
            _emit_run_address(context, builder, array, arguments),
            align=array.dtype.bitwidth // 8,
        )

    return types.void(array, types.int64, _Lanes(array.dtype)), generate


def _splat(typing: Any, value: Any) -> Any:
    """Emit lanes that all hold one value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        zeros = context.get_value_type(signature.return_type)(None)
        in_lane_0 = builder.insert_element(zeros, arguments[0], word(0))
        return builder.shuffle_vector(in_lane_0, in_lane_0, ir.VectorType(word, LANES)(None))

    return _Lanes(value)(value), generate


def _define_lanewise(kind: Any, instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """Return an intrinsic's signature and writer, for one instruction on two vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, *arguments)

    return kind(kind, kind), generate


def _times(typing: Any, left: Any, right: Any) -> Any:
    return _define_lanewise(left, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))


def _plus(typing: Any, left: Any, right: Any) -> Any:
    if isinstance(left.element, types.Integer):
        return _define_lanewise(left, lambda builder, a, b: builder.add(a, b))
    return _define_lanewise(left, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))


def _larger(typing: Any, left: Any, right: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        is_integer = isinstance(left.element, types.Integer)
        compare = builder.icmp_signed if is_integer else builder.fcmp_ordered
        return builder.select(compare(">", a, b), a, b)

    return _define_lanewise(left, emit)


# The trial


def _trial_helper(lanes: Any) -> Any:
    """Return max(x² + x, 5) in each lane."""
    return larger(plus(times(lanes, lanes), lanes), splat(5.0))


def _trial(values: Any) -> None:
    """Use every intrinsic, to write `_trial_helper` of the second run over the first."""
    prefetch(values, 0)
    store(values, 0, _inlined_trial_helper(load(values, 1)))


def _is_trial_right() -> bool:
    """Tell whether the trial kernel compiles with every tuning and gives the right numbers."""
    values = np.arange(-LANES, LANES, dtype=np.float64)
    compile_cached(_trial, KERNEL_OPTIONS, announce=False)(values)
    return np.array_equal(values[:LANES], [max(x * x + x, 5) for x in range(LANES)])


try:
    from llvmlite import ir
    from numba.core import cgutils
    from numba.extending import intrinsic, models, register_model

    class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
        """How LLVM holds a value of the type `_Lanes`."""

        def __init__(self, manager: Any, kind: _Lanes) -> None:
            element = manager.lookup(kind.element).get_value_type()
            super().__init__(manager, kind, ir.VectorType(element, LANES))

    register_model(_Lanes)(_LanesModel)
    prefetch, load, store, splat = map(intrinsic, (_prefetch, _load, _store, _splat))
    times, plus, larger = map(intrinsic, (_times, _plus, _larger))
    _inlined_trial_helper = compile_inlined(_trial_helper, INLINED_OPTIONS)
    TUNED = _is_trial_right()
except Exception:
    _log.debug("the trial of Numba's internals failed", exc_info=True)
    TUNED = False

if not TUNED:
    _log.info("cannot tune compiled code with Numba %s, so it will be slower", numba.__version__)
