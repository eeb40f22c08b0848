"""The shapes that Java's tensors can have."""

import math

_JAVA_INT_MAX = 2**31 - 1


def check_java_shape(shape: tuple[int, ...], *, one_array: bool) -> None:
    if shape and 0 < math.prod(shape) <= _JAVA_INT_MAX:
        return
    if max(shape, default=0) > _JAVA_INT_MAX:
        raise OverflowError(
            f"shape {shape} has a length above Java's limit of {_JAVA_INT_MAX}. "
            "Reshape it to more and shorter axes."
        )
    if one_array and math.prod(shape) > _JAVA_INT_MAX:
        raise OverflowError(
            f"shape {shape} has {math.prod(shape)} elements, but a Java array holds at most "
            f'{_JAVA_INT_MAX}. Use backend="arrow", or smaller batches.'
        )
    if one_array and not shape:
        raise ValueError(
            'the "jvm" backend has no rank 0, which DeepBoof counts as no elements. '
            "Use reshape((1,))."
        )
