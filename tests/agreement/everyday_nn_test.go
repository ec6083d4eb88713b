package agreement

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

func nnUsages() []usage {
	var s sampler
	x, cube, row := tf.FromSlice([]float32{-30, -2, 0, 0.5, 4, 30}, 2, 3), s.normal(2, 3, 4), s.normal(4)
	classes := s.uniform(tf.Int64, 0, 4, 2, 3)
	labels, labelLengths, steps := tf.FromSlice([]int32{0, 3, 3, 2, 0, 0}, 2, 3), tf.FromSlice([]int32{3, 1}), tf.FromSlice([]int32{6, 4})
	random, _ := tf.NewRandom(1)
	table, _ := tf.NewVariable(s.normal(4, 2), tf.VariableOptions{})
	return []usage{
		use("tf.nn.relu(a)", nn.ReLU, x),
		use("tf.nn.relu6(a)", nn.ReLU6, x),
		use("tf.nn.leaky_relu(a, 0.3)", nn.LeakyReLU, x, 0.3),
		use("tf.nn.elu(a)", nn.ELU, x),
		use("tf.nn.selu(a)", nn.SELU, x),
		use("tf.nn.gelu(a)", nn.GELU, x),
		use("tf.nn.gelu(a, approximate=True)", nn.GELUTanh, x),
		use("tf.nn.silu(a)", nn.SiLU, x),
		use("keras.activations.mish(a)", nn.Mish, x),
		use("tf.nn.softplus(a)", nn.Softplus, x),
		use("tf.nn.softsign(a)", nn.Softsign, x),
		use("tf.math.log_sigmoid(a)", nn.LogSigmoid, x),
		use("keras.activations.hard_sigmoid(a)", nn.HardSigmoid, x),
		use("tf.nn.softmax(a)", nn.Softmax, x, -1),
		use("tf.nn.softmax(a, 0)", nn.Softmax, cube, 0),
		use("tf.nn.log_softmax(a, 1)", nn.LogSoftmax, cube, 1),
		use("a + b", nn.BiasAdd, cube, row),
		use("a + b", nn.BiasAdd, s.normal(4), row),

		use("tf.nn.moments(a, [0, 1])", nn.Moments, cube, 0, 1),
		use("tf.nn.moments(a, [-1], keepdims=True)", nn.Moments, cube, -1, tf.KeepDims),
		use("tf.nn.moments(a, [0, 1, 2])", nn.Moments, cube),
		use("tf.nn.batch_normalization(a, b, c, d, e, 1e-3)", nn.BatchNorm, cube, row, row.Square(), s.normal(4), s.normal(4), 1e-3),
		use("tf.nn.batch_normalization(a, b, c, None, None, 0.1)", nn.BatchNorm, cube, row, row.Square(), nil, nil, 0.1),
		use("tf.math.l2_normalize(a, -1)", nn.L2Normalize, cube, -1),
		use("", nn.Dropout, (*tf.Scope)(nil), random, cube, 0.5, -1, 1, 4),
		use("", nn.EmbeddingLookup, (*tf.Scope)(nil), table, classes),

		use("tf.nn.sigmoid_cross_entropy_with_logits(a, b)", nn.SigmoidCrossEntropy, s.uniform(tf.Float32, 0, 1, 2, 3), x),
		use("tf.nn.softmax_cross_entropy_with_logits(a, b)", nn.SoftmaxCrossEntropy, nn.Softmax(s.normal(2, 3, 4), -1), cube),
		use("tf.nn.sparse_softmax_cross_entropy_with_logits(a, b)", nn.SparseSoftmaxCrossEntropy, classes, cube),
		use("tf.nn.sparse_softmax_cross_entropy_with_logits(a, b)", nn.SparseSoftmaxCrossEntropy, tf.FromSlice([]int32{2, 0}), x),
		use("tf.reshape(tf.math.in_top_k(tf.reshape(a, [6]), tf.reshape(b, [6, 4]), 2), [2, 3])", nn.InTopK, classes, cube, 2),
		use("tf.nn.ctc_loss(a, b, c, d, logits_time_major=False, blank_index=1)", nn.CTCLoss, labels, s.normal(2, 6, 4), labelLengths, steps, 1),
	}
}

func convolutionUsages() []usage {
	type options = nn.ConvOptions
	var s sampler
	line, plane, volume := s.normal(2, 9, 4), s.normal(2, 7, 6, 4), s.normal(1, 5, 4, 5, 2)
	k1, k2, k3 := s.normal(3, 4, 2), s.normal(3, 2, 4, 2), s.normal(2, 2, 3, 2, 3)
	up1, up2, up3 := s.normal(3, 2, 4), s.normal(3, 2, 2, 4), s.normal(2, 2, 3, 3, 2)
	two := []int{2}
	return []usage{
		use("tf.nn.convolution(a, b, 2)", nn.Conv, line, k1, options{Strides: two}),
		use("tf.nn.convolution(a, b, [1, 2], 'SAME')", nn.Conv, plane, k2, options{Strides: []int{1, 2}, Padding: nn.Same}),
		use("keras.ops.conv(a, b, 2, 'same')", nn.Conv, volume, k3, options{Strides: two, Padding: nn.Same}),
		use("tf.nn.convolution(tf.pad(a, [[0, 0], [4, 0], [0, 0]]), spread(b, 2))", nn.Conv, line, k1, options{Dilations: two, Padding: nn.Causal}),
		use("tf.nn.convolution(a, spread(b, 2, 3), 1, 'SAME')", nn.Conv, plane, k2, options{Dilations: []int{2, 3}, Padding: nn.Same}),
		use("tf.nn.convolution(a, spread(b, 2, 2), [3, 2], 'SAME')", nn.Conv, plane, k2, options{Dilations: two, Strides: []int{3, 2}, Padding: nn.Same}),
		use("keras.ops.conv(a, spread(b, 2, 2, 2))", nn.Conv, volume, k3, options{Dilations: two}),
		use("grouped(a, b, 2, padding='SAME')", nn.Conv, plane, s.normal(3, 3, 2, 6), options{Groups: 2, Padding: nn.Same}),
		use("grouped(a, spread(b, 3), 2)", nn.Conv, line, s.normal(2, 2, 4), options{Groups: 2, Dilations: []int{3}}),
		use("grouped(a, b, 4, strides=2)", nn.Conv, plane, s.normal(3, 3, 1, 8), options{Groups: 4, Strides: two}),
		use("tf.transpose(tf.nn.convolution(tf.transpose(a, [0, 2, 3, 1]), b), [0, 3, 1, 2])", nn.Conv, s.normal(2, 4, 5, 6), k2, options{ChannelsFirst: true}),

		use("keras.ops.depthwise_conv(a, b, 2, 'same')", nn.DepthwiseConv, line, k1, options{Strides: two, Padding: nn.Same}),
		use("keras.ops.depthwise_conv(a, b)", nn.DepthwiseConv, plane, k2, options{}),
		use("keras.ops.depthwise_conv(a, b, 1, 'same', dilation_rate=2)", nn.DepthwiseConv, plane, k2, options{Dilations: two, Padding: nn.Same}),
		use("grouped(a, tf.reshape(b, [3, 2, 1, 8]), 4, strides=[2, 1], padding='SAME')", nn.DepthwiseConv, plane, k2, options{Strides: []int{2, 1}, Padding: nn.Same}),
		use("grouped(a, tf.reshape(b, [2, 2, 3, 1, 6]), 2, data_format='NDHWC')", nn.DepthwiseConv, volume, k3, options{}),
		use("keras.ops.separable_conv(a, b, c, 2, 'same')", nn.SeparableConv, plane, k2, s.normal(1, 1, 8, 3), options{Strides: two, Padding: nn.Same}),

		use("keras.ops.conv_transpose(a, b, 4)", nn.ConvTranspose, line, up1, options{Strides: []int{4}}),
		use("keras.ops.conv_transpose(a, b, 2, 'same')", nn.ConvTranspose, plane, up2, options{Strides: two, Padding: nn.Same}),
		use("keras.ops.conv_transpose(a, b, 2, 'same', (0, 1))", nn.ConvTranspose, plane, up2, options{Strides: two, Padding: nn.Same, OutputPadding: []int{0, 1}}),
		use("keras.ops.conv_transpose(a, b, 3, 'valid', 2)", nn.ConvTranspose, line, up1, options{Strides: []int{3}, OutputPadding: two}),
		use("keras.ops.conv_transpose(a, spread(b, 2, 2), 1, 'same')", nn.ConvTranspose, plane, up2, options{Dilations: two, Padding: nn.Same}),
		use("keras.ops.conv_transpose(a, spread(b, 3))", nn.ConvTranspose, line, up1, options{Dilations: []int{3}}),
		use("keras.ops.conv_transpose(a, spread(b, 1, 3), 1, 'same')", nn.ConvTranspose, plane, up2, options{Dilations: []int{1, 3}, Padding: nn.Same}),
		use("keras.ops.conv_transpose(a, b, 2)", nn.ConvTranspose, volume, up3, options{Strides: two}),

		use("tf.nn.max_pool(a, 2, 2, 'VALID')", nn.MaxPool, line, nn.PoolOptions{}),
		use("tf.nn.max_pool(a, [3, 2], 2, 'SAME')", nn.MaxPool, plane, nn.PoolOptions{Window: []int{3, 2}, Strides: two, Padding: nn.Same}),
		use("tf.nn.max_pool(a, 2, 2, 'VALID', 'NDHWC')", nn.MaxPool, volume, nn.PoolOptions{}),
		use("tf.transpose(tf.nn.avg_pool(tf.transpose(a, [0, 2, 1]), 3, 3, 'SAME'), [0, 2, 1])", nn.AveragePool, line, nn.PoolOptions{Window: []int{3}, Padding: nn.Same, ChannelsFirst: true}),
		use("tf.nn.avg_pool(a, 2, 1, 'VALID')", nn.AveragePool, plane, nn.PoolOptions{Strides: []int{1}}),
		use("tf.nn.avg_pool(a, 2, 2, 'SAME', 'NDHWC')", nn.AveragePool, volume, nn.PoolOptions{Padding: nn.Same}),
		use("tf.nn.space_to_depth(a, 2)", nn.SpaceToDepth, s.normal(1, 4, 2, 3), 2),
		use("tf.nn.depth_to_space(a, 2)", nn.DepthToSpace, plane, 2),
	}
}
