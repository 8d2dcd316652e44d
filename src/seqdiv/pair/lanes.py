"""A vector of 32 floats for kernels, which LLVM maps onto the widest registers of the machine.

Left to vectorise a loop over candidates by itself, the compiler keeps every partial result in
memory; with this type they stay in registers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _LanesType("Lanes")
register_model(_LanesType)(_LanesModel)


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=4)

    return _lanes(array, types.int64), generate


def _store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments), align=4)

    return types.void(array, types.int64, _lanes), generate


def _splat(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _lanes(types.float32), generate


def _operation(instruction: Callable[[Any, Any, Any], Any], name: str) -> Any:
    def typed(typing: Any, a: Any, b: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, both: instruction(
            builder, *both
        )

    typed.__name__ = name
    return intrinsic(typed)


#: load(array, i) and store(array, i, lanes) take row i of a C-ordered array with LANES columns.
load, store, splat = intrinsic(_load), intrinsic(_store), intrinsic(_splat)
times = _operation(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]), "times")
plus = _operation(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]), "plus")
larger = _operation(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), "larger"
)
