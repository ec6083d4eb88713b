"""An expression for each function that is known, on the inputs of functions.py.

A remark "unsaved" says that keras.ops cannot express it, and "Lambda" that it is tried in a Lambda alone.
"""


def each(pattern, names):
    return [pattern.replace("$", name) for name in names.split()]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


TENSORFLOW = [
    *each("tf.math.$(x)", "negative abs sign square exp expm1 sin cos tan sinh cosh tanh atan asinh erf erfc floor ceil round rint"),
    *each("tf.math.$(p)", "sqrt rsqrt reciprocal log log1p asin acos atanh erfinv lgamma reciprocal_no_nan sigmoid log_sigmoid softplus softsign"),
    *each("tf.math.$(gaps)", "is_nan is_inf is_finite"),
    *each("tf.math.$(x, y)", "add subtract multiply truediv divide_no_nan floordiv floormod maximum minimum squared_difference atan2"),
    *each("tf.math.$(i, 2)", "equal not_equal less less_equal greater greater_equal truediv floordiv"),
    *each("tf.math.$(x > 0, y > 0)", "logical_and logical_or logical_xor"),
    *each("tf.math.$(x, p)  # unsaved", "xlogy xdivy multiply_no_nan"),
    *each("tf.$(j - 9, 4)  # unsaved", "truncatediv truncatemod"),
    *each("tf.math.reduce_$(x, axis=1)", "sum mean max min prod std variance logsumexp euclidean_norm"),
    *each("tf.reduce_$(x > 0, [0, -1], True)", "all any"),
    *each("tf.$(x, 2)", "argmax argmin"),
    *each("tf.math.$(p, 1, True, reverse=True)", "cumsum cumprod"),
    *each("tf.nn.$(4 * x)", "relu relu6 elu selu softplus softsign sigmoid tanh softmax log_softmax leaky_relu gelu silu crelu l2_loss l2_normalize"),
    *each("tf.nn.$(img, 2, [1, 2, 1, 1], 'SAME')", "max_pool max_pool2d avg_pool avg_pool2d"),
    *each("tf.nn.$(x, 2, 1, 'VALID')", "max_pool1d avg_pool1d"),
    *each("tf.image.resize(img, (4, 7), '$')", "bilinear nearest bicubic lanczos3 lanczos5 area"),
    *each("tf.image.resize(img, [3, 3], method='$', antialias=True)  # unsaved", "gaussian mitchellcubic"),
    *each("tf.compat.v1.image.resize_$(img, (9, 7), align_corners=True)", "bilinear nearest_neighbor bicubic"),
    *each("tf.image.$(img)", "flip_left_right flip_up_down transpose rot90 sobel_edges rgb_to_grayscale rgb_to_hsv hsv_to_rgb rgb_to_yuv yuv_to_rgb"),
    *each("tf.image.$(img)", "rgb_to_yiq yiq_to_rgb per_image_standardization"),
    *each("tf.image.adjust_$(img, 0.3)", "brightness gamma contrast"),
    *each("tf.image.adjust_$(img, 0.3)  # unsaved", "saturation hue"),
    *each("tf.strings.$(s)  # unsaved", "lower upper strip length to_number"),
    *each("tf.math.$(tf.complex(x, y))  # unsaved", "real imag angle abs"),
    *each("tf.math.imag(tf.$(tf.complex(x, y)))  # unsaved", "math.conj signal.fft signal.ifft signal.fft2d signal.ifft2d"),
    *each("tf.RaggedTensor.from_tensor(i, padding=0).$  # unsaved", "values flat_values value_rowids() to_tensor()"),
    *each("tf.RaggedTensor.from_tensor(i, padding=0).$", "row_starts() row_limits()"),
    *each("tf.reduce_$(tf.RaggedTensor.from_tensor(x, i[:, 0] + 1), axis=1)  # unsaved", "sum prod max min mean"),
    *lines("""
        tf.RaggedTensor.from_row_lengths(seq[0, :6], tf.cast(0 * i[0] + [1, 0, 5], tf.int64)).to_tensor(default_value=9.0, shape=[None, 3])
        tf.RaggedTensor.from_row_splits(x, tf.cast(0 * i[0] + [0, 0, 2], tf.int64)).with_values(y).to_tensor()
        tf.RaggedTensor.from_value_rowids(v, tf.cast(0 * i[:, 0] + 1, tf.int64)).row_lengths()  # unsaved
        tf.RaggedTensor.from_tensor(x).nrows(), tf.RaggedTensor.from_tensor(x).row_splits
        tf.strings.split(s[:, 0], '.').to_tensor('?')  # unsaved
        1 - x / 127.5 * 2 + p ** 2 - 2 ** -x % 0.3 + abs(y) // 0.5
        (x < y) & ~(x >= 0) | (i[..., None] > 1) ^ (x <= p), i == 1, x != y
        tf.__operators__.add(x, 1), tf.__operators__.eq(i, 1), tf.__operators__.ne(i, 1), tf.__operators__.getitem(x, 1)
        x[:, ::-1, 1:-1], x[..., -1, None], x[1], x[:, tf.newaxis, :2, 0]
        x @ tf.transpose(y, [0, 2, 1])
        tf.math.acosh(p + 1), tf.pow(p, y), tf.realdiv(x, p), tf.math.logical_not(x > 0), tf.scalar_mul(2.0, x), tf.math.mod(x, p)
        tf.compat.v1.div(j, 2), tf.compat.v1.div(x, 2), tf.compat.v1.floor_div(j, 4), tf.compat.v1.div_no_nan(x, y), tf.compat.v1.log(p)  # Lambda
        tf.compat.v1.to_float(i), tf.compat.v1.to_int64(i), tf.compat.v1.to_int32(3 * x), tf.compat.v1.reduce_sum(x, reduction_indices=1, keep_dims=True)  # Lambda
        tf.math.digamma(p)  # unsaved
        tf.add_n([x, y, p]), tf.reduce_mean(j, 1), tf.reduce_sum(x), tf.argmax(x, output_type=tf.int32)
        tf.clip_by_value(x, -0.5, 0.3), tf.clip_by_value(x, -p, p), tf.clip_by_norm(x, 1.0, [2])
        tf.norm(x, axis=-1), tf.norm(x, ord=1, axis=1, keepdims=True), tf.norm(x), tf.math.count_nonzero(i, 1)
        tf.cumsum(x, 1), tf.math.top_k(x, 2)
        tf.sort(x, 1), tf.sort(x, direction='DESCENDING'), tf.argsort(x, direction='DESCENDING')
        tf.matmul(x, y, transpose_b=True), tf.matmul(x, y, True), tf.linalg.matmul(v, v, adjoint_a=True), tf.matmul(x, tf.ones((4, 2)))
        tf.linalg.matvec(x, v), tf.linalg.matrix_transpose(x), tf.tensordot(x, v, [[2], [1]]), tf.linalg.band_part(x, 1, 0)
        tf.einsum('bij,bkj->bik', x, y)
        tf.linalg.diag_part(m), tf.linalg.diag(v), tf.linalg.trace(m)  # unsaved
        tf.cast(x, tf.int32), tf.cast(i, 'float32'), tf.cast(x, dtype=tf.float64), tf.cast(i, x.dtype), tf.identity(x), tf.stop_gradient(x)
        x * tf.constant([1, 2, 3, 4], tf.float32) + tf.convert_to_tensor(0.5) - tf.constant(2.0, shape=(3, 1)), tf.convert_to_tensor(x)
        x - [0.1, 0.2, 0.3, 0.4], x / np.array([1.0, 2.0, 3.0, 4.0]), x / np.sqrt(2) * math.pi
        tf.zeros_like(x), tf.ones_like(x, tf.int32), tf.ensure_shape(free, [None, 5, 4])
        v + tf.zeros([4]) + tf.ones((1, 4)) + tf.fill([4], 0.5) + tf.range(4.0) + tf.linspace(0.0, 1.0, 4), x + tf.eye(3, 4)
        tf.zeros((tf.shape(x)[0], 3)), tf.ones([tf.shape(free)[1], tf.shape(free)[0]], 'int32'), tf.fill(tf.shape(free), 2.0)
        tf.shape(free), tf.size(free), tf.range(tf.shape(free)[1]), tf.shape(x)[1] * i + tf.rank(x)
        free / tf.sqrt(tf.cast(tf.shape(free)[1], tf.float32))
        tf.reshape(x, (-1, 6, 2)), tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1] * tf.shape(x)[2]]), tf.reshape(x, [-1])
        tf.reshape(x, tf.concat([tf.shape(x)[:-1], [2, 2]], 0)), tf.stack([tf.shape(free)[1], 3])
        tf.reshape(free, (tf.shape(free)[0], tf.shape(free)[1], 2, 2)), tf.reshape(free, (tf.shape(free)[0], -1))
        tf.slice(free, [0, tf.shape(free)[1] - 3, 1], [-1, -1, 2]), tf.range(i[0, 0] + 9, 0, -2), tf.range(0.5, p[0, 0, 0] + 3, 0.75)
        free[:, : tf.shape(free)[1] // 2], free[:, tf.shape(free)[1] - 1]
        free[:, tf.shape(free)[1] // 2 :: -1]  # unsaved
        tf.linalg.inv(m), tf.linalg.det(m), tf.linalg.cross(m, m[:, ::-1]), tf.tensor_scatter_nd_update(x, [[0, 1], [1, 2]], v)
        tf.meshgrid(v[0], seq[0])  # Lambda
        tf.math.unsorted_segment_sum(x, i, 4), tf.image.crop_and_resize(img, p[:, 0], [1, 0], (2, 3))  # unsaved
        tf.nn.softmax_cross_entropy_with_logits(p, x)  # Lambda
        tf.nn.conv3d(img[..., None], tf.ones((2, 2, 2, 1, 2)), [1, 2, 1, 1, 1], 'SAME'), tf.nn.max_pool3d(img[..., None], 2, 1, 'VALID')
        tf.nn.avg_pool3d(img[..., None], 2, 2, 'SAME')
        tf.reduce_sum(tf.cast(j * 8, tf.uint8)), tf.reduce_prod(j, 1)
        tf.broadcast_to(v[:, None], tf.shape(x)), tf.tile(v[:1], [tf.shape(x)[0], 2]), tf.tile(v[:, None], [1, tf.shape(free)[1], 1])
        tf.expand_dims(x, -1), tf.squeeze(x[:, :1], [1]), tf.transpose(v), tf.reverse(x, [1, 2]), tf.tile(x, [1, 2, 1])
        tf.repeat(x, 2, axis=1), tf.repeat(x, [2, 0, 1], axis=1), tf.roll(x, 1, 2)
        tf.concat([x, y], -1), tf.concat([x], 1), tf.stack([x, y], axis=1), tf.unstack(x, axis=1), tf.split(x, 2, 2), tf.split(x, [1, -1], axis=1)
        tf.pad(x, [[0, 0], [1, 0], [0, 2]], constant_values=1), tf.pad(x, tf.constant([[0, 0], [1, 1], [2, 2]]), 'REFLECT')
        tf.slice(x, [0, 1, 0], [-1, 2, 3]), tf.strided_slice(x, [0, 0], [2, 3], [1, 2], end_mask=1)
        tf.gather(x, [2, 0], axis=1), tf.gather([1.0, 2.0, 4.0, 8.0], i), tf.nn.embedding_lookup(tf.transpose(v), i)
        tf.gather(v, i, batch_dims=1), tf.gather_nd(x, [[0, 1], [1, 2]]), tf.boolean_mask(x, x > 0), tf.where(x > 0)  # unsaved
        tf.scatter_nd([[2], [0]], v, [3, 4])
        tf.one_hot(i, 4), tf.one_hot(i, 5, 2.0, -1.0, axis=1), tf.sequence_mask(i, 4), tf.sequence_mask(i, dtype=tf.float32)
        tf.reverse_sequence(x, i[:, 0], 1, 0)  # unsaved
        tf.where(x > 0, x, 0.5), tf.where(v[0] > 0, x, y), tf.compat.v1.where(v[:, 0] > 0, x, y)
        tf.nn.softmax(x, 1), tf.nn.leaky_relu(x, alpha=0.1), tf.nn.gelu(x, approximate=True), tf.math.l2_normalize(x, axis=-1, epsilon=4.0)
        tf.nn.bias_add(x, [1.0, 2.0, 3.0, 4.0]), tf.nn.moments(x, [1], keepdims=True), tf.nn.batch_normalization(x, y, p, 0.5, None, 0.01)
        tf.nn.sigmoid_cross_entropy_with_logits(labels=p, logits=x)
        tf.nn.local_response_normalization(img, 1, alpha=0.5)  # unsaved
        tf.nn.depth_to_space(tf.nn.space_to_depth(img, 2)[..., :8], 2)
        tf.nn.conv2d(img, tf.ones((2, 3, 3, 2)), [1, 2, 1, 1], 'SAME'), tf.nn.conv1d(x, tf.ones((2, 4, 1)), 1, 'VALID')
        tf.nn.convolution(img, tf.ones((2, 2, 3, 2)), 2)
        tf.batch_to_space(tf.space_to_batch_nd(img, [2, 2], [[0, 0], [1, 1]]), [2, 2], [[1, 0], [0, 0]])  # unsaved
        tf.nn.depthwise_conv2d(img, tf.ones((2, 2, 3, 2)), [1, 1, 1, 1], 'VALID', dilations=[2, 1])
        tf.image.resize(img, tf.shape(img)[1:3] * 2, tf.image.ResizeMethod.NEAREST_NEIGHBOR), tf.image.resize(img, (4, 4), preserve_aspect_ratio=True)
        tf.image.resize(tf.cast(img * 255, tf.uint8), (3, 5)), tf.image.resize(img[0], (3, 5), antialias=True)
        tf.compat.v1.image.resize_images(img, (9, 7)), tf.compat.v1.image.resize(img, (3, 3), 1)
        tf.image.resize_with_pad(img, 5, 5), tf.image.resize_with_crop_or_pad(img, 4, 7), tf.image.central_crop(img, 0.5)
        tf.image.crop_to_bounding_box(img, 1, 0, 3, 2), tf.image.pad_to_bounding_box(img, 1, 2, 8, 6)
        tf.image.extract_patches(img, [1, 2, 2, 1], [1, 2, 1, 1], [1, 1, 1, 1], 'VALID')
        tf.image.grayscale_to_rgb(img[..., :1]), tf.image.convert_image_dtype(tf.cast(img * 255, tf.uint8), tf.float32)
        tf.signal.frame(seq, 5, 3)
        tf.abs(tf.signal.stft(seq, 6, 2)), tf.signal.irfft(tf.signal.rfft(seq, [12]))  # unsaved
        tf.strings.regex_replace(s, '[0-9]', 'n'), tf.strings.join([s, s], '-'), tf.strings.as_string(i), tf.strings.to_hash_bucket_fast(s, 9)  # unsaved
    """),
]

BACKEND = [
    *each("K.$(4 * x)", "abs square exp round sign sin cos tanh sigmoid softplus softsign sqrt relu elu softmax hard_sigmoid argmax argmin cumsum"),
    *each("K.$(x)", "cumprod zeros_like ones_like stop_gradient flatten batch_flatten transpose expand_dims l2_normalize temporal_padding"),
    *each("K.$(x, 0.5)", "equal not_equal less less_equal greater greater_equal maximum minimum"),
    *each("K.$(x, axis=1, keepdims=True)", "sum mean max min prod var std all any"),
    *each("keras.activations.$(x)", "relu elu softmax gelu mish linear sigmoid tanh selu softplus softsign swish exponential"),
    "tf.keras.activations.silu(x)  # Lambda",
    *each("keras.applications.$.preprocess_input(img * 255)", "imagenet_utils vgg16 resnet50 densenet xception mobilenet_v2 efficientnet"),
    "keras.applications.imagenet_utils.preprocess_input(img[:, :3] * 255, 'channels_first', 'torch')  # Lambda",
    *lines("""
        K.mean(j, 1), K.log(p + K.epsilon()), K.pow(p, 1.5), K.clip(x, -0.5, None), K.clip(x, 0, 1), K.cast(i, K.floatx()), K.cast_to_floatx(i)
        K.reshape(x, (-1, K.int_shape(x)[1] * x.shape[2], K.ndim(x) - 2)), K.cast(i, K.dtype(x)), K.shape(free)
        K.relu(4 * x, alpha=0.1, max_value=2.0, threshold=0.5), K.l2_normalize(x, axis=1), K.switch(p > 0.5, x, y)
        K.dot(x, K.transpose(v)), K.batch_dot(v, v, 1), K.batch_dot(x, y, axes=[2, 2]), K.batch_dot(x, v, (2, 1)), K.batch_dot(m, x)
        v + K.constant([1, 2, 3, 4]) + K.cast(K.arange(4), 'float32'), m + K.eye(3) + K.ones((3,)) + K.zeros((3, 3))  # Lambda
        K.one_hot(i, 4), K.permute_dimensions(x, (0, 2, 1)), K.squeeze(x[:, :1], 1), K.concatenate([x, y]), K.stack([x, y], 2)
        K.tile(x, [1, 2, 1]), K.repeat_elements(x, 2, 2), K.repeat(v, 3), K.reverse(x, 1), K.gather(K.transpose(v), i)
        K.spatial_2d_padding(img, ((1, 0), (2, 1))), K.resize_images(img, 2, 3, 'channels_last'), K.resize_images(img, 2, 2, 'channels_first', 'bilinear')
        K.conv1d(x, tf.ones((2, 4, 1))), K.conv2d(img, tf.ones((2, 2, 3, 1)), padding='same'), K.pool2d(img, (2, 2), pool_mode='avg')
        K.binary_crossentropy(p, p * p), K.categorical_crossentropy(p, x, from_logits=True)
        K.ctc_batch_cost(i[:, :2] % 3, tf.nn.softmax(free), 0 * i[:, :1] + 5, 0 * i[:, :1] + 2)  # unsaved Lambda
    """),
]

KERAS_OPS = [
    *each("ops.$(x)", "abs absolute fabs negative sign square exp expm1 exp2 sin cos tan sinh cosh tanh arctan arcsinh floor ceil round trunc copy"),
    *each("ops.$(x)", "cbrt deg2rad rad2deg i0 sinc signbit real imag conjugate isreal angle erf erfc ravel squeeze transpose flip fliplr flipud"),
    *each("ops.$(x)", "sort argsort tril triu zeros_like ones_like array diff stop_gradient convert_to_tensor nonzero average count_nonzero"),
    *each("ops.$(4 * x)", "relu relu6 sigmoid softplus softsign silu selu elu celu gelu glu log_sigmoid hard_sigmoid hard_silu hard_tanh leaky_relu"),
    *each("ops.$(x)", "tanh_shrink soft_shrink hard_shrink sparse_plus sparse_sigmoid squareplus softmax log_softmax sparsemax normalize"),
    *each("ops.$(p)", "sqrt rsqrt reciprocal log log1p log2 log10 arcsin arccos arctanh erfinv lgamma"),
    *each("ops.$(gaps / ops.floor(p * 2))", "isnan isinf isfinite isneginf isposinf nan_to_num"),
    *each("ops.$(x, y)", "add subtract multiply divide true_divide divide_no_nan floor_divide mod fmod maximum minimum arctan2 logaddexp logaddexp2"),
    *each("ops.$(x, y)", "hypot copysign nextafter isclose allclose append vdot"),
    *each("ops.$(p, p + x * x)", "power float_power gammainc"),
    *each("ops.$(gaps, y)", "fmax fmin"),
    *each("ops.$(i, 2)", "equal not_equal less less_equal greater greater_equal"),
    *each("ops.$(x > 0, i[..., None])", "logical_and logical_or logical_xor"),
    *each("ops.$(j, i)", "bitwise_and bitwise_or bitwise_xor bitwise_left_shift left_shift bitwise_right_shift right_shift gcd lcm isin"),
    *each("ops.$(j)", "bitwise_invert bitwise_not logical_not"),
    *each("ops.$(x, axis=1), ops.$(x, -1, True)", "sum mean max min amax amin prod var std logsumexp argmax argmin all any ptp median"),
    *each("ops.$(gaps, axis=2), ops.$(gaps)", "nansum nanprod nanmean nanvar nanstd nanmax nanmin nanargmax nanargmin nanmedian nancumsum nancumprod"),
    *each("ops.$(x, 1), ops.$(x)", "cumsum cumprod"),
    *each("ops.nanquantile(x, [0.2, 0.7], (0, 2), '$', True)", "linear lower higher nearest midpoint"),
    *each("ops.$([x, y]), ops.$([v[0], v[1]])", "concatenate stack vstack dstack column_stack"),
    *each("ops.$(img, [1])", "split hsplit vsplit dsplit"),
    *each("ops.segment_$(ops.transpose(v), np.array([0, 1, 1, 0]), 2)", "sum prod max min"),
    *each("ops.$(m)", "det inv cholesky logdet slogdet matrix_rank pinv"),
    *each("ops.$((x, y))", "fft fft2 ifft2 irfft"),
    *each("ops.$(img, 2), ops.$(img, (3, 2), 1, 'same')", "max_pool average_pool"),
    *each("ops.$(img, (3, 2))", "adaptive_max_pool adaptive_average_pool"),
    *each("ops.$(p, p * p), ops.$(p, x, from_logits=True)", "binary_crossentropy categorical_crossentropy"),
    *each("ops.image.$(img)", "rgb_to_grayscale rgb_to_hsv hsv_to_rgb sobel_edges gaussian_blur"),
    *each("ops.correlate(seq[0], v[0], '$'), ops.correlate(v[0], seq[0], '$')", "valid same full"),
    *each("ops.image.map_coordinates(x[0], 4 * ops.stack([y[0], y[1]]), 1, '$', 2.0)", "constant nearest wrap mirror reflect"),
    "ops.image.map_coordinates(x[0], 2 * ops.stack([y[0], y[1]]), 0)",
    *each("seq + ops.$(16)  # Lambda", "hanning hamming blackman"),
    *lines("""
        ops.arccosh(p + 1), ops.conj(x), ops.round(x, 1), ops.clip(x, -0.2, 0.3), ops.where(x > 0, x, 0.5), ops.ldexp(x, i[..., None])
        ops.heaviside(ops.round(x), p), ops.threshold(x, 0.2, -1.0), ops.select([x > 1, x > 0], [y, p], 7.0), ops.nan_to_num(gaps, 2.0)
        ops.elu(x, 0.5), ops.gelu(x, False), ops.softmax(x, 1), ops.normalize(x, 1, 1), ops.norm(x, 1, 2), ops.moments(x, [1]), ops.top_k(x, 2)
        ops.quantile(x, 0.3, 1), ops.percentile(x, 30.0, 1), ops.nanquantile(gaps, 0.3, 1), ops.nanpercentile(gaps, 60.0, 1), ops.average(x, 1, p)
        ops.cov(v), ops.corrcoef(v), ops.trapezoid(x, dx=0.5, axis=1)
        ops.digitize(x, np.array([-1.0, 0.0, 0.5])), ops.searchsorted(ops.sort(seq[0]), v[0], 'right')
        ops.bincount(i, minlength=5), ops.in_top_k(i[:, 0], v, 2)
        ops.matmul(x, ops.swapaxes(y, 1, 2)), ops.dot(x, v[0]), ops.tensordot(x, ops.transpose(v), 1), ops.einsum('bij,bj->bi', x, v)
        ops.outer(v[0], seq[0]), ops.inner(x, v), ops.cdist(x, y), ops.kron(x[0], y[0]), ops.cross(m, m[:, ::-1]), ops.cross(x[..., :2], y[..., :2])
        ops.get_item(x, 0), ops.reshape(x, (-1, 12)), ops.expand_dims(x, (1, -1)), ops.moveaxis(x, 1, 2), ops.broadcast_to(v[0], (3, 4))
        ops.tile(x, (2, 1)), ops.repeat(x, 2, 1), ops.roll(x, 1, 2), ops.rot90(x, 3, (1, 2)), ops.tril(x, -1), ops.triu(x, 1), ops.diff(x, 2)
        ops.pad(x, ((0, 0), (1, 0), (0, 2)), constant_values=1.0), ops.pad(x, ((0, 0), (1, 1), (2, 0)), 'reflect'), ops.append(x, y, 1)
        ops.take(x, np.array([0, -1]), 2), ops.take_along_axis(v, i, 1), ops.unstack(x, axis=1), ops.array_split(x, 3, 2)
        ops.full_like(x, 2.0), ops.full((2, 4), v[0, 0]), 0 * ops.nan_to_num(ops.empty_like(x))
        ops.arange(i[0, 0] + 2), ops.hstack([v[0], v[1]])  # Lambda
        ops.hstack([x, y]), ops.sum(ops.cast(j * 4, 'int8'))
        ops.linspace(v[0, 0], v[0, 1], 5), ops.logspace(v[0], v[1], 3, False), ops.geomspace(p[0, 0], p[1, 0], 4)
        ops.meshgrid(v[0], seq[0]), ops.meshgrid(v[0], seq[0], indexing='ij'), ops.vander(v[0], 3), ops.unravel_index(j[0], (5, 6))
        ops.diagonal(x, 1, 1, 2), ops.trace(x, -1, 1, 2), ops.diag(v[0], 1), ops.diag(x[0]), ops.diagflat(x[0], -1)
        ops.cast(x, 'int32'), ops.saturate_cast(300 * x, 'uint8'), ops.view(x, 'int32'), ops.one_hot(i, 4, 1), ops.multi_hot(i, 4)
        ops.slice(x, (0, 1, 0), (2, 2, 3)), ops.slice_update(x, (0, 1, 1), y[:1, :2, :2])
        ops.scatter(np.array([[2], [0]]), v, (3, 4)), ops.scatter_update(x, np.array([[0, 1], [1, 2]]), v)
        ops.rearrange(img, 'b (h p) w c -> b h (w p) c', p=2)
        ops.reshape(x, (ops.shape(x)[0], ops.ndim(x), -1)), ops.cast(i, ops.dtype(x)), ops.cast(ops.size(free), 'int32'), ops.arange(ops.shape(free)[1])  # Lambda
        m + ops.eye(3) + ops.identity(3) + ops.tri(3, k=-1) + ops.ones(3) + ops.zeros((3, 3))  # Lambda
        ops.solve(m, x), ops.solve_triangular(m, x, True), ops.cholesky_inverse(ops.cholesky(m)), ops.matrix_power(m / 9, 3), ops.lstsq(m[0], x[0])
        ops.eigh(m)[0], ops.abs(ops.qr(m)[1]), ops.svd(x, compute_uv=False)[0], ops.abs(ops.svd(x, False)[2])
        ops.rfft(seq), ops.rfft(seq, 10), ops.extract_sequences(seq, 5, 3), ops.stft(seq, 6, 2, 8), ops.stft(seq, 5, 2, 8, 'hamming', False)
        ops.istft(ops.stft(seq, 8, 2, 8), 8, 2, 8)
        ops.view_as_real(ops.view_as_complex(x[..., :2]))  # unsaved Lambda
        ops.view_as_real(ops.polar(p, x))
        ops.conv(img, ops.ones((2, 2, 3, 2)), (2, 1), 'same'), ops.conv_transpose(img, ops.ones((2, 2, 1, 3)), 2)  # Lambda
        ops.conv(img, img[0, :2, :2, :, None], 2), ops.depthwise_conv(img, img[0, :2, :2, :, None], (1, 1))
        ops.separable_conv(img, img[0, :2, :2, :, None], img[0, None, None, :3, 0])
        ops.depth_to_space(ops.space_to_depth(img, 2)[..., :8], 2), ops.unfold(img, 2, padding=1)
        ops.batch_normalization(x, v[0, :3], p[0, 0, :3], 1, v[1, :3]), ops.layer_normalization(x, v[0], v[1]), ops.rms_normalization(x, v[0])
        ops.dot_product_attention(img, img * 2, img * 3, is_causal=True), ops.psnr(x, y, 2.0), ops.sparse_categorical_crossentropy(i, p)
        ops.ctc_loss(i[:, :2] % 3 + 1, free, 0 * i[:, 0] + 2, 0 * i[:, 0] + 5)
        ops.image.resize(img, (4, 7)), ops.image.resize(img, (3, 3), 'nearest', crop_to_aspect_ratio=True), ops.image.extract_patches(img, 2)
        ops.image.resize(img, (5, 5), data_format='channels_first'), ops.image.affine_transform(img, seq[:, :8] / 9 + np.array([1, 0, 0, 0, 1, 0, 0, 0], dtype='float32'))
        ops.image.pad_images(img, 1, 0, target_height=9, target_width=5), ops.image.crop_images(img, 1, 1, target_height=3, target_width=2)
        ops.image.perspective_transform(img, ops.reshape(seq[:, :8], (-1, 4, 2)) / 4 + np.array([[0, 0], [3, 0], [0, 5], [3, 5]], dtype='float32'), ops.reshape(seq[:, 8:], (-1, 4, 2)) / 4 + np.array([[0, 0], [3, 0], [0, 5], [3, 5]], dtype='float32'))
        ops.fold(ops.unfold(img, 2, (2, 1), 1, (1, 2)), (4, 3), 2, (2, 1), 1, (1, 2))
        ops.ctc_decode(free, 0 * i[:, 0] + 5), ops.ctc_decode(free, i[:, 0] + 2, 'beam_search', 4, 2, mask_index=1)
        ops.lu_factor(x[0, :, :3]), ops.sort(ops.abs(ops.eig(m)[0]))
        ops.histogram(seq[0], 4), ops.histogram(0 * seq[0], 3)
        ops.unique(j) * 2, ops.unique(i, True, True, True, True), ops.unique(i, False, return_inverse=True)
        ops.image.ssim(img, img * img, filter_size=3)
    """),
]

ALL = TENSORFLOW + BACKEND + KERAS_OPS
