package agreement

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
)

func arithmeticUsages() []usage {
	type T = tf.Tensor
	var s sampler
	x, row, cube := s.normal(2, 3), s.normal(3), s.normal(2, 3, 4)
	unit := s.uniform(tf.Float32, 0.1, 0.9, 2, 3)
	ints, divisors := tf.FromSlice([]int32{-7, 0, 7, 9}), tf.FromSlice([]int32{2, 3, -2, 9})
	odd := tf.FromSlice([]float32{float32(math.NaN()), float32(math.Inf(-1)), 0.5, 1.5, 0})
	holes := tf.FromSlice([]float32{0, 2, 0})
	mask, other := tf.FromSlice([]bool{true, false, true, true, true, true}, 2, 3), tf.FromSlice([]bool{true, false, false})
	return []usage{
		use("tf.math.add(a, b)", (*T).Add, x, row),
		use("tf.math.subtract(a, b)", (*T).Sub, x, row),
		use("tf.math.multiply(a, b)", (*T).Mul, x, row),
		use("tf.math.divide(a, b)", (*T).Div, x, row),
		use("tf.math.maximum(a, b)", (*T).Maximum, x, row),
		use("tf.math.minimum(a, b)", (*T).Minimum, x, row),
		use("tf.math.squared_difference(a, b)", (*T).SquaredDifference, x, row),
		use("tf.math.atan2(a, b)", (*T).Atan2, x, row),
		use("tf.math.floormod(a, b)", (*T).Mod, x, row),
		use("tf.math.divide_no_nan(a, b)", (*T).DivNoNaN, x, holes),
		use("tf.math.multiply_no_nan(a, b)", (*T).MulNoNaN, x, holes),
		use("tf.math.pow(a, b)", (*T).Pow, unit, row),
		use("tf.math.xlogy(a, b)", (*T).XLogY, row, unit),
		use("tf.math.xlogy(a, b)", (*T).XLogY, holes, holes).valueOnly(),
		use("tf.math.floordiv(a, b)", (*T).FloorDiv, ints, divisors),
		use("tf.math.floormod(a, b)", (*T).Mod, ints, divisors),
		use("tf.math.equal(a, b)", (*T).Equal, ints, divisors),
		use("tf.math.not_equal(a, b)", (*T).NotEqual, ints, divisors),
		use("tf.math.less(a, b)", (*T).Less, ints, divisors),
		use("tf.math.less_equal(a, b)", (*T).LessEqual, ints, divisors),
		use("tf.math.greater(a, b)", (*T).Greater, ints, divisors),
		use("tf.math.greater_equal(a, b)", (*T).GreaterEqual, ints, divisors),
		use("tf.math.logical_and(a, b)", (*T).And, mask, other),
		use("tf.math.logical_or(a, b)", (*T).Or, mask, other),
		use("tf.math.logical_not(a)", (*T).Not, mask),
		use("tf.math.negative(a)", (*T).Neg, x),
		use("tf.math.abs(a)", (*T).Abs, x),
		use("tf.math.sign(a)", (*T).Sign, x),
		use("tf.math.square(a)", (*T).Square, x),
		use("tf.math.exp(a)", (*T).Exp, x),
		use("tf.math.expm1(a)", (*T).Expm1, x),
		use("tf.math.sin(a)", (*T).Sin, x),
		use("tf.math.cos(a)", (*T).Cos, x),
		use("tf.math.tan(a)", (*T).Tan, x),
		use("tf.math.atan(a)", (*T).Atan, x),
		use("tf.math.sinh(a)", (*T).Sinh, x),
		use("tf.math.cosh(a)", (*T).Cosh, x),
		use("tf.math.tanh(a)", (*T).Tanh, x),
		use("tf.math.asinh(a)", (*T).Asinh, x),
		use("tf.math.sigmoid(a)", (*T).Sigmoid, x),
		use("tf.math.erf(a)", (*T).Erf, x),
		use("tf.math.erfc(a)", (*T).Erfc, x),
		use("tf.math.floor(a)", (*T).Floor, x),
		use("tf.math.ceil(a)", (*T).Ceil, x),
		use("tf.math.round(a)", (*T).Round, x),
		use("tf.math.sqrt(a)", (*T).Sqrt, unit),
		use("tf.math.rsqrt(a)", (*T).Rsqrt, unit),
		use("tf.math.reciprocal(a)", (*T).Reciprocal, unit),
		use("tf.math.log(a)", (*T).Log, unit),
		use("tf.math.log1p(a)", (*T).Log1p, unit),
		use("tf.math.asin(a)", (*T).Asin, unit),
		use("tf.math.acos(a)", (*T).Acos, unit),
		use("tf.math.atanh(a)", (*T).Atanh, unit),
		use("tf.math.erfinv(a)", (*T).Erfinv, unit),
		use("tf.math.lgamma(a)", (*T).Lgamma, unit),
		use("tf.math.digamma(a)", (*T).Digamma, unit),
		use("tf.math.acosh(a)", (*T).Acosh, unit.Add(1)),
		use("tf.math.is_nan(a)", (*T).IsNaN, odd),
		use("tf.math.is_inf(a)", (*T).IsInf, odd),
		use("tf.math.is_finite(a)", (*T).IsFinite, odd),
		use("a * 0.5", (*T).Mul, x, 0.5),
		use("a + 2", (*T).Add, x.Cast(tf.Float64), 2),
		use("a - [1, 2, 3]", (*T).Sub, x, []int{1, 2, 3}),
		use("a == 'b'", (*T).Equal, tf.FromSlice([]string{"a", "b"}), "b"),
		use("tf.clip_by_value(a, -0.5, 0.5)", (*T).Clip, x, -0.5, 0.5),
		use("tf.clip_by_norm(a, 1)", (*T).ClipByNorm, x, 1),
		use("tf.clip_by_norm(a, 1, [1])", (*T).ClipByNorm, holes.Reshape(3, 1), 1, 1),
		use("tf.add_n([a, b, c])", tf.AddN, x, unit, x.Neg()),
		use("tf.cast(a, tf.int64)", (*T).Cast, x.Mul(5), tf.Int64),
		use("tf.cast(a, tf.float64)", (*T).Cast, x, tf.Float64),
		use("tf.bitcast(a, tf.uint8)", (*T).Bitcast, x, tf.Uint8),
		use("tf.stop_gradient(a)", (*T).StopGradient, x),
		use("tf.where(a, b, c)", tf.Where, mask, x, row),
		use("tf.where(a, 1.0, 0.5)", tf.Where, mask, 1, 0.5),
		use("tf.where(a, b, c)", tf.Where, other, s.normal(2, 2, 2, 3), s.normal()),
		use("tf.where(a)", (*T).ArgWhere, mask),

		use("tf.reduce_sum(a)", (*T).Sum, cube),
		use("tf.reduce_sum(a)", (*T).Sum, s.normal()),
		use("tf.reduce_sum(a, keepdims=True)", (*T).Sum, cube, tf.KeepDims),
		use("tf.reduce_sum(a, [0, -1], keepdims=True)", (*T).Sum, cube, 0, -1, tf.KeepDims),
		use("tf.reduce_mean(a, 1)", (*T).Mean, cube, 1),
		use("tf.reduce_max(a, -1)", (*T).Max, cube, -1),
		use("tf.reduce_min(a, [0, 1])", (*T).Min, cube, 0, 1),
		use("tf.reduce_prod(a, 1)", (*T).Prod, cube, 1),
		use("tf.reduce_all(a, 1)", (*T).All, mask, 1),
		use("tf.reduce_any(a)", (*T).Any, mask),
		use("tf.math.count_nonzero(a)", (*T).CountNonzero, holes),
		use("tf.math.reduce_variance(a, 1)", (*T).Variance, cube, 1),
		use("tf.math.reduce_std(a, keepdims=True)", (*T).Std, cube, tf.KeepDims),
		use("tf.norm(a, axis=-1)", (*T).Norm, cube, -1),
		use("tf.reduce_logsumexp(a, 1)", (*T).LogSumExp, cube.Mul(200), 1),
		use("tf.reduce_logsumexp(a, 1)", (*T).LogSumExp, odd.Reshape(5, 1), 1).valueOnly(),
		use("tf.argmax(a, 1)", (*T).ArgMax, cube, 1),
		use("tf.argmin(a, -1)", (*T).ArgMin, holes, -1),
		use("tf.cumsum(a, 1)", (*T).CumSum, cube, 1),
		use("tf.math.cumprod(a, -1)", (*T).CumProd, cube, -1),
	}
}

func arrayUsages() []usage {
	type T = tf.Tensor
	var s sampler
	x, row, cube := s.normal(2, 3), s.normal(4), s.normal(2, 3, 4)
	ids, places := tf.FromSlice([]int32{2, 0, 2, 1}), tf.FromSlice([]int32{1, 2, 0, 0}, 2, 2)
	rows, two := s.normal(4, 2), tf.Scalar[int32](2)
	widths := [][2]int{{1, 0}, {2, 1}}
	ties := tf.FromSlice([]int32{3, math.MinInt32, 3, -1, math.MaxInt32, -1})
	return []usage{
		use("tf.zeros([2, 3], tf.int64)", tf.Zeros, tf.Int64, 2, 3),
		use("tf.zeros([], tf.string)", tf.Zeros, tf.String),
		use("tf.ones([2], tf.bool)", tf.Ones, tf.Bool, 2),
		use("tf.fill([2, 1], np.float64(0.5))", tf.Fill, tf.Shape{2, 1}, 0.5, tf.Float64),
		use("tf.fill(a, b)", tf.Fill, tf.FromSlice([]int32{2, 3}), s.normal(), tf.Float32),
		use("tf.zeros_like(a)", (*T).ZerosLike, x),
		use("tf.ones_like(a)", (*T).OnesLike, x),
		use("tf.range(5, a, -1)", tf.Range, 5, two, -1),
		use("tf.range(0, 1, 0.25)", tf.Range, 0, 1, 0.25),
		use("tf.linspace(a, 3.0, 7)", tf.Linspace, s.normal(), 3, 7),
		use("tf.linspace(2.0, 3.0, 1)", tf.Linspace, 2, 3, 1),
		use("tf.eye(3, dtype=tf.float64)", tf.Eye, tf.Float64, 3),
		use("tf.one_hot(a, 2)", (*T).OneHot, ids, 2, tf.Float32),
		use("tf.sequence_mask(a, 3)", (*T).SequenceMask, ids, 3),
		use("tf.meshgrid(a, b, indexing='ij')", tf.Meshgrid, row, s.normal(2)),

		use("tf.shape(a)", (*T).DynamicShape, cube),
		use("tf.shape(a)[-2]", (*T).DynamicDim, cube, -2),
		use("tf.size(a)", (*T).DynamicSize, cube),
		use("tf.stack([4, tf.cast(a, tf.int32), -1])", tf.ShapeOf, 4, tf.Scalar[int64](2), -1),
		use("tf.reshape(a, [4, -1])", (*T).Reshape, cube, 4, -1),
		use("tf.reshape(a, b)", (*T).ReshapeTo, cube, tf.FromSlice([]int32{6, 4})),
		use("a[..., None]", (*T).ExpandDims, x, -1),
		use("tf.squeeze(a, 2)", (*T).Squeeze, s.normal(1, 2, 1), 2),
		use("tf.squeeze(a)", (*T).Squeeze, s.normal(1, 2, 1)),
		use("tf.broadcast_to(a, [2, 2, 3])", (*T).BroadcastTo, x, []int{2, 2, 3}),
		use("tf.transpose(a)", (*T).Transpose, cube),
		use("tf.transpose(a, [2, 0, 1])", (*T).Transpose, cube, -1, 0, 1),
		use("tf.transpose(a, [0, 2, 1])", (*T).SwapAxes, cube, -1, 1),
		use("tf.transpose(a, [1, 2, 0])", (*T).MoveAxis, cube, 0, -1),

		use("tf.concat([a, b], -1)", tf.Concat, -1, x, s.normal(2, 1)),
		use("tf.stack([a, b], 1)", tf.Stack, 1, x, x.Neg()),
		use("tf.split(a, 2, -1)", (*T).Split, cube, 2, -1),
		use("tf.split(a, [1, -1], 1)", (*T).SplitSizes, cube, []int{1, -1}, 1),
		use("tf.unstack(a, axis=-2)", (*T).Unstack, cube, -2).withKnownSizes(),
		use("tf.tile(a, [2, 3])", (*T).Tile, x, 2, 3),
		use("tf.repeat(a, 2, 1)", (*T).Repeat, cube, 2, -2),
		use("a[:, ::-1]", (*T).Reverse, x, -1),
		use("a[::-1, ::-1]", (*T).Reverse, x),
		use("tf.roll(a, -1, 1)", (*T).Roll, cube, -1, 1),
		use("tf.pad(a, [[1, 0], [2, 1]])", (*T).Pad, x, widths, tf.PadOptions{}),
		use("tf.pad(a, [[1, 0], [2, 1]], constant_values=7)", (*T).Pad, x, widths, tf.PadOptions{Value: 7}),
		use("tf.pad(a, [[1, 0], [2, 1]], 'REFLECT')", (*T).Pad, x, widths, tf.PadOptions{Mode: tf.PadReflect}),
		use("tf.pad(a, [[1, 0], [2, 1]], 'SYMMETRIC')", (*T).Pad, x, widths, tf.PadOptions{Mode: tf.PadSymmetric}),

		use("a[:, -1, 1:3]", (*T).Slice, cube, tf.All, tf.At(-1), tf.Span(1, 3)),
		use("a[1:, :2, ::-1]", (*T).Slice, cube, tf.From(1), tf.To(2), tf.All.Step(-1)),
		use("a[None, ..., 3:0:-2]", (*T).Slice, cube, tf.NewAxis, tf.Ellipsis, tf.Span(3, 0).Step(-2)),
		use("a[1, 5:9]", (*T).Slice, cube, tf.At(1), tf.Span(5, 9)),
		use("a[:, b, b:]", func(x, i *T) *T { return x.Slice(tf.All, tf.At(i), tf.From(i)) }, cube, two),
		use("tf.gather(a, b, axis=1)", (*T).Gather, cube, places, 1),
		use("tf.gather(a, [1, 1], axis=0)", (*T).Gather, cube, []int{1, 1}, 0),
		use("tf.gather_nd(a, b)", (*T).GatherND, cube, places),
		use("tf.experimental.numpy.take_along_axis(a, b, 1)", (*T).TakeAlongAxis, cube, s.uniform(tf.Int32, 0, 3, 2, 5, 4), 1),
		use("tf.boolean_mask(a, b)", (*T).BooleanMask, cube, x.Greater(0)),
		use("tf.scatter_nd(a, b, [2, 3])", tf.ScatterND, places, s.normal(2), []int{2, 3}),
		use("tf.tensor_scatter_nd_update(a, b, c)", (*T).ScatterNDUpdate, x, places, s.normal(2)),
		use("tf.tensor_scatter_nd_add(a, b, c)", (*T).ScatterNDAdd, cube, places, s.normal(2, 4)),
		use("tf.math.unsorted_segment_sum(a, b, 4)", (*T).SegmentSum, rows, ids, 4),
		use("tf.math.unsorted_segment_mean(a, b, 4)", (*T).SegmentMean, rows, ids, 4),
		use("tf.math.unsorted_segment_prod(a, b, 3)", (*T).SegmentProd, rows, ids, 3),
		use("tf.math.unsorted_segment_max(a, b, 3)", (*T).SegmentMax, rows, ids, 3),
		use("tf.math.unsorted_segment_min(a, b, 3)", (*T).SegmentMin, rows, ids, 3),
		use("tf.math.bincount(a, minlength=4)", (*T).Bincount, ids, 4),

		use("tf.math.top_k(a, 2)", (*T).TopK, cube, 2),
		use("tf.sort(a, 1)", (*T).Sort, cube, 1),
		use("np.sort(a)", (*T).Sort, ties, 0),
		use("np.sort(a)", (*T).Sort, tf.FromSlice([]uint8{200, 0, 255, 3}), -1),
		use("np.argsort(a, kind='stable').astype('int32')", (*T).ArgSort, ties, 0),
		use("tf.argsort(a, 0)", (*T).ArgSort, cube, 0),
		use("tf.unique(a)", (*T).Unique, ties),
		use("np.searchsorted(a, b).astype('int32')", (*T).SearchSorted, tf.FromSlice([]int32{0, 1, 1, 5}), places),
	}
}

func algebraUsages() []usage {
	type T = tf.Tensor
	var s sampler
	x, vector, cube := s.normal(2, 3), s.normal(3), s.normal(2, 3, 4)
	double := func(dims ...int) *T { return s.normal(dims...).Cast(tf.Float64) }
	square, rhs, tall := double(2, 3, 3), double(2, 3, 2), double(2, 3, 2)
	definite := square.MatMul(square.Adjoint()).Add(tf.Eye(tf.Float64, 3))
	z := tf.Complex(double(2, 4), double(2, 4))
	return []usage{
		use("a @ b", (*T).MatMul, x, s.normal(3, 4)),
		use("a @ b", (*T).MatMul, cube, s.normal(4, 2)),
		use("a @ b", (*T).MatMul, s.normal(5, 1, 2, 3), cube),
		use("tf.linalg.matvec(a, b)", (*T).MatMul, x, vector),
		use("tf.einsum('i,bij->bj', a, b)", (*T).MatMul, vector, cube),
		use("tf.tensordot(a, b, 1)", (*T).MatMul, vector, s.normal(3)),
		use("tf.tensordot(a, b, [[1, 0], [1, 0]])", tf.Tensordot, cube, x, []int{1, 0}, []int{-1, 0}),
		use("tf.tensordot(a, b, 0)", tf.Tensordot, x, vector, []int{}, []int{}),
		use("tf.einsum('...ij,...kj->...ik', a, b)", tf.Einsum, "...ij, ...kj -> ...ik", cube, s.normal(1, 5, 4)),
		use("tf.einsum('kj,ji->ik', a, b)", tf.Einsum, "kj,ji", x, s.normal(3, 4)),
		use("tf.einsum('bi,bij,j->b', a, b, c)", tf.Einsum, "bi,bij,j->b", x, cube, s.normal(4)),
		use("tf.einsum('bii->b', a)", tf.Einsum, "bii", square),

		use("tf.linalg.diag(a)", (*T).Diag, x),
		use("tf.linalg.diag_part(a)", (*T).DiagPart, cube).withKnownSizes(),
		use("tf.linalg.set_diag(a, b)", (*T).SetDiag, cube, x),
		use("tf.linalg.trace(a)", (*T).Trace, square),
		use("tf.linalg.band_part(a, -1, 1)", (*T).BandPart, cube, -1, 1),
		use("tf.linalg.adjoint(a)", (*T).Adjoint, z),
		use("tf.linalg.inv(a)", (*T).Inverse, square),
		use("tf.linalg.det(a)", (*T).Det, square),
		use("tf.linalg.slogdet(a)", (*T).LogDet, square),
		use("tf.linalg.solve(a, b)", (*T).Solve, square, rhs),
		use("tf.linalg.triangular_solve(a, b)", (*T).SolveLower, square, rhs),
		use("tf.linalg.triangular_solve(a, b, lower=False)", (*T).SolveUpper, square, rhs),
		use("tf.linalg.lstsq(a, b)", (*T).LeastSquares, tall, rhs).withKnownSizes(),
		use("tf.linalg.cholesky(a)", (*T).Cholesky, definite),
		use("tf.linalg.qr(a)", (*T).QR, tall).withKnownSizes(),
		use("tf.linalg.svd(a)", (*T).SVD, tall).withKnownSizes(),
		use("tf.linalg.eigh(a)", (*T).Eigh, definite),

		use("tf.complex(a, b)", tf.Complex, x, vector),
		use("tf.math.real(a)", (*T).Real, z),
		use("tf.math.real(a)", (*T).Real, x),
		use("tf.math.imag(a)", (*T).Imag, z),
		use("tf.math.imag(a)", (*T).Imag, x),
		use("tf.math.conj(a)", (*T).Conj, z),
		use("tf.math.angle(a)", (*T).Angle, z),
		use("tf.abs(a)", (*T).Abs, z),
		use("tf.math.reduce_variance(a)", (*T).Variance, z),
		use("tf.signal.fft(a)", (*T).FFT, z),
		use("tf.signal.ifft(a)", (*T).IFFT, z),
		use("tf.signal.rfft(a)", (*T).RFFT, cube),
		use("tf.signal.irfft(a, [7])", (*T).IRFFT, z, 7),
	}
}
