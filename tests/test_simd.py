import numpy as np

from coalhmm import simd
from coalhmm.jit import kernel


@kernel
def exercise(x, table, index, out):
    mode = simd.flush_to_zero()
    v = simd.load(x, 0)
    simd.store(out, 0, simd.exp(v))
    simd.store(out, 1, simd.look_up(simd.pointer(table, 1), 2.0, simd.load_indices(index, 0)))
    simd.store(out, 2, simd.if_less(v, 0.0, simd.maximum(v, -3), simd.minimum(v, 1 / v)))
    simd.store(out, 3, simd.splat(simd.lane_sum(v)) + simd.to_floats(simd.load_indices(index, 0)))
    simd.store(out, 4, simd.log(simd.exp(simd.clip(v, -70, 70))))
    simd.restore(mode)
    return simd.lane_max(v)


def test_vector_operations_match_numpy():
    rng = np.random.default_rng(1)
    x = rng.uniform(-80, 80, simd.LANES).astype(np.float32)
    table = rng.random(simd.TABLE + 1, np.float32)
    index = rng.integers(0, 255, simd.LANES, np.uint8)
    out = simd.aligned(5)
    assert exercise(x, table, index, out) == x.max()
    np.testing.assert_allclose(out[0], np.exp(x.astype(float)), rtol=5e-7)
    np.testing.assert_array_equal(out[1], 2 * table[1 + index % simd.TABLE])
    np.testing.assert_array_equal(out[2], np.where(x < 0, np.maximum(x, -3), np.minimum(x, 1 / x)))
    np.testing.assert_allclose(out[3], x.sum() + index, atol=1e-3)
    np.testing.assert_allclose(out[4], x.clip(-70, 70), atol=1e-5)
    assert np.float32(1e-38) / np.float32(16) > 0  # subnormal numbers are back
