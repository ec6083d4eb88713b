package gradients

import "github.com/tfgopher/tfgopher/tf"

func arrayCases(d *draws) (cases []program) {
	for _, op := range []string{"Identity", "DebugIdentityV2"} {
		cases = append(cases, raw(op, d.real(3)))
	}
	pads, blocks, noCrop := int32s(1, 0, 1, 2).Reshape(2, 2), []int{2, 2}, int32s(0, 0, 0, 0).Reshape(2, 2)
	begin, end, strides := []int{1, 0, 3}, []int{2, 0, 0}, []int{1, 1, -2}
	return append(cases,
		raw("Snapshot", d.real(3)).beyondPython(),
		raw("DeepCopy", d.real(3)).beyondPython(),
		raw("EnsureShape", d.real(3)).with("shape", tf.Shape{3}),
		raw("PlaceholderWithDefault", d.real(3)).with("shape", tf.Shape{3}),
		raw("Print", d.real(3), list{1}).with("first_n", 0),
		raw("IdentityN", list{d.real(2), d.real(3), 1}),
		raw("CheckNumerics", d.real(3)).with("message", "x"),
		raw("CheckNumericsV2", d.real(3)).with("message", "x"),

		raw("Reshape", d.real(2, 3), []int{3, -1}),
		raw("Reshape", d.real(0, 3), []int{3, 0}),
		raw("ExpandDims", d.real(2, 3), -1),
		raw("Squeeze", d.real(1, 3, 1)),
		raw("BroadcastTo", d.real(3, 1), []int{2, 3, 2}),
		raw("BroadcastTo", d.real(1), []int{0}),
		raw("Fill", []int{2, 3}, d.real()),
		raw("Tile", d.real(2, 3), []int{2, 1}),
		raw("Tile", d.real(2), longs(0)),

		raw("Transpose", d.real(2, 3, 4), []int{1, 2, 0}),
		raw("ConjugateTranspose", d.complex(2, 3), longs(1, 0)),
		raw("Reverse", d.real(2, 3), tf.FromSlice([]bool{false, true})),
		raw("ReverseV2", d.real(2, 3), []int{-1}),
		raw("ReverseSequence", d.real(2, 3), longs(2, 3)).with("seq_dim", 1),
		raw("Roll", d.real(2, 3), []int{1, -1}, []int{0, 1}),
		raw("SpaceToBatch", d.real(1, 3, 1, 1), pads).with("block_size", 2),
		raw("BatchToSpace", d.real(4, 2, 1, 1), noCrop).with("block_size", 2),
		raw("SpaceToBatchND", d.real(1, 3, 1, 2), blocks, pads),
		raw("BatchToSpaceND", d.real(4, 2, 2, 1), blocks, pads),
		raw("SpaceToDepth", d.real(1, 2, 4, 2)).with("block_size", 2),
		raw("DepthToSpace", d.real(1, 1, 2, 4)).with("block_size", 2),

		raw("Pack", list{d.real(2, 3), d.real(2, 3)}).with("axis", -1),
		raw("Unpack", d.real(2, 3)).with("num", 3, "axis", 1).output(0, 2),
		raw("Concat", 0, list{d.real(2, 3), d.real(1, 3)}),
		raw("ConcatV2", list{d.real(2, 1), d.real(2, 0), d.real(2, 3)}, -1),
		raw("Split", 1, d.real(2, 4)).with("num_split", 2).output(1),
		raw("Split", 0, d.real(2)).with("num_split", 1),
		raw("SplitV", d.real(2, 4), []int{1, -1}, -1).with("num_split", 2),

		raw("Slice", d.real(3, 4), []int{1, 1}, []int{-1, 2}),
		raw("Slice", d.real(3), longs(1), longs(0)),
		raw("StridedSlice", d.real(2, 3, 4), begin, end, strides).with("shrink_axis_mask", 1, "end_mask", 2),
		raw("StridedSlice", d.real(2, 3), longs(0, 0, 1), longs(0, 0, 3), longs(1, 1, 1)).with("ellipsis_mask", 1, "new_axis_mask", 2),
		raw("StridedSliceGrad", []int{2, 3, 4}, begin, end, strides, d.real(1, 3, 2)).with("end_mask", 2),
		raw("TensorStridedSliceUpdate", d.real(2, 3, 4), begin, end, strides, d.real(1, 3, 2)).with("end_mask", 2),
		raw("Pad", d.real(2, 3), pads),
		raw("PadV2", d.real(2, 3), pads.Cast(tf.Int64), d.real()),
		raw("MirrorPad", d.real(2, 3), pads).with("mode", "REFLECT"),
		raw("MirrorPadGrad", d.real(3, 6), pads).with("mode", "SYMMETRIC"),
	)
}

func gatherCases(d *draws) (cases []program) {
	grid, rows := int32s(2, 0, 0, 1).Reshape(2, 2), int32s(2, 0, 2).Reshape(3, 1)
	for _, op := range []string{"TensorScatterAdd", "TensorScatterSub", "ScatterNdNonAliasingAdd", "TensorScatterMax", "TensorScatterMin"} {
		cases = append(cases, raw(op, d.real(3, 2), rows, d.real(3, 2)))
	}
	for _, op := range []string{"DynamicStitch", "ParallelDynamicStitch"} {
		cases = append(cases, raw(op, list{[]int{2, 0}, 1}, list{d.real(2, 3), d.real(3)}))
	}
	return append(cases,
		raw("Gather", d.real(3, 2), grid),
		raw("GatherV2", d.real(3, 2), []int{2, 2, 0}, 0),
		raw("GatherV2", d.real(3, 2), []int{}, 0),
		raw("GatherV2", d.real(2, 3, 2), grid.Cast(tf.Int64), -2),
		raw("GatherV2", d.real(2, 3), 1, 1),
		raw("GatherV2", d.real(2, 3), grid, 1).with("batch_dims", 1),
		raw("GatherV2", d.real(2, 2, 3, 2), grid, 2).with("batch_dims", 1),
		raw("GatherV2", d.real(2, 2, 3), grid, 2).with("batch_dims", 2),
		raw("GatherNd", d.real(3, 2), grid),
		raw("GatherNd", d.real(3, 2), rows.Cast(tf.Int64)),
		raw("ScatterNd", rows, d.real(3, 2), []int{4, 2}),
		raw("TensorScatterUpdate", d.real(3, 2), grid, d.real(2)),
		raw("TensorScatterMax", reals(1, 2, 3), rows, reals(3, 1, 3)).byConvention(),
		raw("DynamicPartition", d.real(2, 2, 3), grid).with("num_partitions", 4),
	)
}

func segmentCases(d *draws) (cases []program) {
	sorted, unsorted, picked := []int{0, 0, 2, 2, 2}, []int{1, -1, 0, 1, 1}, []int{2, 0, 2, 1, 0}
	ties, zeros := reals(1, 1, 3, 1, 3), reals(0, 2, 0, 3, 0)
	for _, kind := range []string{"Sum", "Max", "Min", "Prod"} {
		cases = append(cases,
			raw("Segment"+kind, d.positive(5, 2), sorted),
			raw("UnsortedSegment"+kind, d.positive(5, 2), unsorted, 2))
	}
	for _, op := range []string{"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"} {
		cases = append(cases, raw(op, d.real(4, 2), picked, sorted), raw(op+"WithNumSegments", d.real(4, 2), picked, sorted, 4))
	}
	return append(cases,
		raw("SegmentMean", d.real(5, 2), sorted),
		raw("UnsortedSegmentSum", d.real(2, 2, 3), longs(0, 3, 3, 1).Reshape(2, 2), 5),
		raw("UnsortedSegmentSum", d.real(0, 3), []int{}, 2),
		raw("SegmentMax", ties, sorted).byConvention(),
		raw("UnsortedSegmentMin", ties, unsorted, 2).byConvention(),
		raw("SegmentProd", zeros, sorted).firstOrder(),
		raw("UnsortedSegmentProd", zeros, unsorted, 2).firstOrder(),
		raw("IsotonicRegression", d.real(2, 5)).with("output_dtype", tf.Float64),
	)
}

func listCases(d *draws) []program {
	row := []int{2}
	typed := func(op string, operands ...any) program {
		return raw(op, operands...).with("element_dtype", tf.Float64)
	}
	from := func(n int) program { return raw("TensorListFromTensor", d.real(n, 2), row) }
	stack := func(list program) program { return typed("TensorListStack", list, row) }
	pieces := func() program { return raw("TensorListSplit", d.real(3, 2), []int{-1, 2}, longs(1, 2)) }
	return []program{
		stack(from(3)),
		stack(from(0)),
		typed("TensorListGetItem", from(3), 1, row),
		stack(raw("TensorListSetItem", from(3), 1, d.real(2))),
		stack(raw("TensorListSetItem", from(1), 2, d.real(2)).with("resize_if_index_out_of_bounds", true)),
		stack(raw("TensorListSetItem", typed("TensorListReserve", -1, 3), 1, d.real(2))),
		stack(raw("TensorListPushBack", from(2), d.real(2))),
		stack(typed("TensorListPopBack", from(3), row)),
		typed("TensorListPopBack", from(3), row).output(1).beyondPython(),
		stack(raw("TensorListResize", from(3), 2)),
		stack(raw("TensorListResize", from(2), 3)),
		typed("TensorListConcat", pieces()),
		typed("TensorListConcatV2", pieces(), []int{-1, 2}, longs()),
		typed("TensorListGather", from(3), []int{2, 0}, row),
		typed("TensorListGather", from(3), []int{2, 0, 2}, row).beyondPython(),
		stack(raw("TensorListScatter", d.real(2, 2), []int{2, 0}, row)),
		stack(raw("TensorListScatterV2", d.real(2, 2), []int{2, 0}, row, 4)),
		stack(raw("TensorListScatterIntoExistingList", from(3), d.real(2, 2), []int{2, 0})),
		raw("OptionalGetValue", raw("OptionalFromValue", list{d.real(2)})).
			with("output_types", []tf.DType{tf.Float64}, "output_shapes", []tf.Shape{{2}}),
	}
}

func sparseCases(d *draws) (cases []program) {
	at, shape := longs(0, 1, 0, 2, 2, 0, 2, 2).Reshape(4, 2), longs(3, 3)
	others, rowIDs, splits := longs(0, 2, 1, 1).Reshape(2, 2), longs(0, 0, 2, 2), longs(0, 2, 2, 4)
	for _, flip := range []bool{false, true} {
		for _, dtype := range bothKinds {
			cases = append(cases, raw("SparseTensorDenseMatMul", at, d.of(dtype, 4), shape, d.of(dtype, 3, 3)).
				with("adjoint_a", flip, "adjoint_b", !flip))
		}
	}
	return append(cases,
		raw("SparseReorder", at.Reverse(0), d.real(4), shape),
		raw("SparseToDense", at, shape, d.real(4), d.real()),
		raw("SparseFillEmptyRows", at, d.real(4), shape, d.real()),
		raw("SparseSlice", at, d.real(4), shape, longs(0, 1), longs(3, 2)),
		raw("SparseAdd", at, d.real(4), shape, others, d.real(2), shape, fixed{tf.Scalar(0.0)}).firstOrder(),
		raw("SparseTensorDenseAdd", at, d.real(4), shape, d.real(3, 3)),
		raw("SparseDenseCwiseAdd", at, d.real(4), shape, d.real(3)).beyondPython(),
		raw("SparseDenseCwiseMul", at, d.real(4), shape, d.real(3, 1)),
		raw("SparseDenseCwiseMul", at, d.real(4), shape, d.real()).beyondPython(),
		raw("SparseDenseCwiseDiv", at, d.real(4), shape, d.positive(3)),
		raw("SparseSparseMaximum", at, d.real(4), shape, others, d.real(2), shape).beyondPython(),
		raw("SparseSparseMinimum", at, d.real(4), shape, others, d.real(2), shape).beyondPython(),
		raw("SparseReduceSum", at, d.real(4), shape, []int{-1}),
		raw("SparseSoftmax", at, d.real(4), shape).firstOrder(),
		raw("SparseSoftmax", at, d.real(4), shape).beyondPython(),

		raw("RaggedFillEmptyRows", rowIDs, d.real(4), tf.Scalar[int64](3), d.real()),
		raw("RaggedTensorToTensor", longs(3, 3), d.real(4), d.real(), list{splits}).with("row_partition_types", []string{"ROW_SPLITS"}),
		raw("RaggedGather", list{splits}, d.real(4, 2), []int{2, 0, 2}).with("OUTPUT_RAGGED_RANK", 1),
		raw("RaggedTensorToSparse", list{splits}, d.real(4, 2)),
	)
}

func variantCases(d *draws) []program {
	splits := longs(0, 1, 1, 4)
	unpacked := func(splits list, batched bool, innerRank, rank int) program {
		packed := raw("RaggedTensorToVariant", splits, d.real(4, 2)).with("batched_input", batched)
		return raw("RaggedTensorFromVariant", packed).with("input_ragged_rank", innerRank, "output_ragged_rank", rank, "Tvalues", tf.Float64).firstOrder()
	}
	composite := raw("CompositeTensorVariantFromComponents", list{splits, d.real(4)}).with("metadata", "")
	return []program{
		unpacked(list{splits}, true, 0, 1),
		unpacked(list{splits}, false, 1, 1),
		unpacked(list{longs(0, 2, 3), splits}, true, 1, 2),
		raw("CompositeTensorVariantToComponents", composite).with("metadata", "", "Tcomponents", []tf.DType{tf.Int64, tf.Float64}).firstOrder(),
	}
}

func csrCases(d *draws) (cases []program) {
	at, shape := longs(0, 1, 0, 2, 1, 1, 2, 0, 2, 2).Reshape(5, 2), longs(3, 3)
	matrix := func() program { return raw("SparseTensorToCSRSparseMatrix", at, d.real(5), shape) }
	typed := func(op string, operand program) program { return raw(op, operand).with("type", tf.Float64) }
	for _, flip := range flips {
		cases = append(cases, raw("SparseMatrixMatMul", matrix(), d.real(3, 3)).
			with("transpose_a", flip[0], "adjoint_b", flip[1], "transpose_output", flip[0] == flip[1]).firstOrder())
	}
	other := func() program {
		return raw("SparseTensorToCSRSparseMatrix", longs(0, 0, 0, 2, 2, 1).Reshape(3, 2), d.real(3), shape)
	}
	dense := func(p program) program { return typed("CSRSparseMatrixToDense", p) }
	for _, flip := range flips {
		product := raw("SparseMatrixSparseMatMul", matrix(), other()).with("type", tf.Float64, "transpose_a", flip[0], "adjoint_b", flip[1])
		cases = append(cases, dense(product).beyondPython().firstOrder())
	}
	batch := raw("DenseToCSRSparseMatrix", d.real(2, 2, 3), longs(0, 0, 1, 0, 1, 2, 1, 1, 0).Reshape(3, 3))
	return append(cases,
		raw("SparseMatrixMatMul", batch, d.real(2, 3, 2)).firstOrder(),
		dense(batch),
		dense(raw("SparseMatrixSparseMatMul", batch, raw("DenseToCSRSparseMatrix", d.real(1, 3, 2), longs(0, 0, 1, 0, 1, 0, 0, 2, 1).Reshape(3, 3))).
			with("type", tf.Float64)).beyondPython().firstOrder(),
		typed("CSRSparseMatrixToSparseTensor", typed("SparseMatrixTranspose", matrix())),
	)
}
