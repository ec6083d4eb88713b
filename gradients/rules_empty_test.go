package gradients

import "github.com/tfgopher/tfgopher/tf"

// emptyCases have a batch of no rows, such as a filter may leave. They need no
// Python, since each gradient is empty or zero. Max pooling is left out, and
// Conv2D is in float64, since oneDNN's kernels for them break on an empty batch.
func emptyCases(d *draws) []program {
	none, ones, window := []int{}, []int{1, 1, 1, 1}, []int{1, 2, 2, 1}
	image, volume, rows, matrices := d.single(0, 3, 3, 2), d.single(0, 2, 2, 2, 2), d.real(0, 3), d.real(0, 2, 2)
	slide := func(p program) program { return p.with("strides", ones, "padding", "SAME") }
	slide3D := func(p program) program { return p.with("strides", []int{1, 1, 1, 1, 1}, "padding", "SAME") }
	noIndices, noStatistics := tf.Zeros(tf.Int64, 0, 2), fixed{d.single(0)}
	cases := []program{
		raw("Max", rows, 1), raw("Prod", rows, 0), raw("Mean", rows, 1), raw("Cumsum", rows, 0),
		raw("Softmax", rows), raw("LogSoftmax", rows), raw("Relu", rows), raw("TopKV2", rows, 2),
		raw("Pow", rows, d.positive(3)), raw("SelectV2", tf.Scalar(true), rows, d.real(3)),

		raw("Transpose", rows, []int{1, 0}), raw("Tile", rows, []int{2, 2}), raw("Pack", list{rows, rows}),
		raw("Pad", rows, int32s(1, 0, 0, 1).Reshape(2, 2)), raw("Split", 1, rows).with("num_split", 3),
		raw("StridedSlice", rows, []int{0, 1}, []int{0, 3}, []int{1, 1}),
		raw("GatherV2", rows, []int{2, 0}, 1),
		raw("GatherV2", rows, noIndices, 1).with("batch_dims", 1),
		raw("GatherV2", d.real(2, 0), tf.Zeros(tf.Int32, 2, 0), 1).with("batch_dims", 1),
		raw("GatherNd", d.real(2, 3), noIndices),
		raw("TensorScatterUpdate", d.real(2, 3), noIndices, d.real(0)),
		raw("SegmentMean", rows, none), raw("SegmentMax", rows, none),
		raw("SparseSegmentSum", d.real(2, 3), none, none),
		raw("SparseTensorDenseMatMul", noIndices, d.real(0), longs(2, 2), d.real(2, 3)),
		raw("SparseReorder", noIndices, d.real(0), longs(2, 2)),

		raw("BatchMatMulV2", matrices, d.real(2, 3)), raw("MatrixInverse", matrices), raw("MatrixSolve", matrices, matrices),
		raw("MatrixSquareRoot", matrices), raw("Cholesky", matrices), raw("Qr", matrices), raw("Svd", matrices),
		raw("FFT", d.complex(0, 4)), raw("RFFT", d.single(0, 4), []int{4}),

		slide(raw("Conv2D", d.real(0, 3, 3, 2), d.real(2, 2, 2, 1))),
		slide(raw("DepthwiseConv2dNative", image, d.single(2, 2, 2, 1))),
		slide3D(raw("Conv3D", volume, d.single(1, 2, 2, 2, 1))),
		slide(raw("AvgPool", image)).with("ksize", window),
		slide3D(raw("AvgPool3D", volume)).with("ksize", []int{1, 1, 2, 2, 1}),
		raw("FusedBatchNormV3", image, d.single(2), d.single(2), noStatistics, noStatistics).output(0),
		raw("ResizeBilinear", image, []int{2, 4}),
		raw("ResizeNearestNeighbor", image, []int{2, 4}),
		slide(raw("ExtractImagePatches", image)).with("ksizes", window, "rates", ones),
	}
	for i, p := range cases {
		cases[i] = p.beyondPython().firstOrder()
	}
	return cases
}
