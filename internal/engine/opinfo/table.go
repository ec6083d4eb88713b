package opinfo

// table has each op in one row. A test checks it against the op registry.
var table = []row{
	// Control flow.
	{Traits{Control: Call, Effect: Transient, Cost: Free}, "PartitionedCall StatefulPartitionedCall"},
	{Traits{Control: If, Effect: Transient, Cost: Free}, "If StatelessIf"},
	{Traits{Control: Case, Effect: Transient, Cost: Free}, "Case StatelessCase"},
	{Traits{Control: While, Effect: Transient, Cost: Free, Repeats: true}, "While StatelessWhile"},
	{Traits{Control: Switch, Effect: Transient}, "Switch RefSwitch"},
	{Traits{Control: Merge, Effect: Transient}, "Merge RefMerge"},
	{Traits{Control: Frame, Effect: Transient, Axes: Passes}, "Enter RefEnter Exit RefExit LoopCond"},
	{Traits{Control: NextIteration, Effect: Transient, Axes: Passes, Repeats: true}, "NextIteration RefNextIteration"},
	{Traits{Repeats: true}, "For ReduceDataset BatchFunction"},
	{Traits{Python: true}, "PyFunc PyFuncStateless EagerPyFunc"},
	{Traits{Effect: Transient, NoKernel: true}, "XlaCallModule"},
	{Traits{NoKernel: true}, "XlaSharding"},

	// Variables.
	{Traits{Effect: Reads, NeverWaits: true, Variable: true, Initializes: true}, "VarHandleOp"},
	{Traits{Effect: Transient, NeverWaits: true, Variable: true}, "Variable VariableV2"},
	{Traits{Effect: Reads, NeverWaits: true, Cost: Free}, "ReadVariableOp"},
	{Traits{Effect: Reads, NeverWaits: true}, "VariableShape VarIsInitializedOp IsVariableInitialized Empty"},
	{Traits{Effect: Reads, NeverWaits: true, InPlace: true, Axes: Gather}, "ResourceGather"},
	{Traits{Effect: Reads, NeverWaits: true, InPlace: true, Axes: GatherNd}, "ResourceGatherNd"},
	{Traits{Effect: Transient, NeverWaits: true}, "DisableCopyOnRead"},
	{Traits{NeverWaits: true}, "AssignVariableOp"},
	{Traits{NeverWaits: true, InPlace: true}, `AssignAddVariableOp AssignSubVariableOp ResourceStridedSliceAssign ResourceCountUpTo
		ResourceScatterAdd ResourceScatterSub ResourceScatterMul ResourceScatterDiv ResourceScatterMin ResourceScatterMax ResourceScatterUpdate
		ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdMin ResourceScatterNdMax ResourceScatterNdUpdate
		ResourceApplyAdaMax ResourceApplyAdadelta ResourceApplyAdagrad ResourceApplyAdagradDA ResourceApplyAdagradV2 ResourceApplyAdam
		ResourceApplyAdamWithAmsgrad ResourceApplyAddSign ResourceApplyCenteredRMSProp ResourceApplyFtrl ResourceApplyFtrlV2
		ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum ResourceApplyPowerSign ResourceApplyProximalAdagrad
		ResourceApplyProximalGradientDescent ResourceApplyRMSProp
		ResourceSparseApplyAdadelta ResourceSparseApplyAdagrad ResourceSparseApplyAdagradDA ResourceSparseApplyAdagradV2
		ResourceSparseApplyCenteredRMSProp ResourceSparseApplyFtrl ResourceSparseApplyFtrlV2 ResourceSparseApplyKerasMomentum
		ResourceSparseApplyMomentum ResourceSparseApplyProximalAdagrad ResourceSparseApplyProximalGradientDescent ResourceSparseApplyRMSProp`},
	{Traits{Effect: Transient, NeverWaits: true, Step: BorrowsStepResources}, "TemporaryVariable DestroyTemporaryVariable"},
	{Traits{Step: BorrowsStepResources, Axes: Elementwise}, "AccumulateNV2"},

	// Lookup tables.
	{Traits{Effect: Reads, NeverWaits: true, Initializes: true}, "HashTableV2"},
	{Traits{Effect: Transient, NeverWaits: true, Initializes: true}, `HashTable MutableHashTable MutableHashTableV2 MutableHashTableOfTensors
		MutableHashTableOfTensorsV2 MutableDenseHashTable MutableDenseHashTableV2`},
	{Traits{NeverWaits: true, Initializes: true}, `AnonymousHashTable AnonymousMutableHashTable AnonymousMutableHashTableOfTensors
		AnonymousMutableDenseHashTable InitializeTable InitializeTableV2 InitializeTableFromTextFile InitializeTableFromTextFileV2
		LookupTableImport LookupTableImportV2`},
	{Traits{Effect: Reads, NeverWaits: true, Axes: LooksUp}, "LookupTableFind LookupTableFindV2"},
	{Traits{Effect: Reads, NeverWaits: true}, "LookupTableSize LookupTableSizeV2 LookupTableExport LookupTableExportV2"},
	{Traits{NeverWaits: true}, "LookupTableInsert LookupTableInsertV2 LookupTableRemoveV2"},

	// Random numbers from a kernel's own generator.
	{Traits{NeverWaits: true}, `RandomUniform RandomUniformInt RandomStandardNormal RandomShuffle RandomGamma RandomPoisson RandomPoissonV2
		RandomCrop StatefulRandomBinomial StatelessRandomGetAlg`},

	// Checks, printing and files.
	{Traits{Effect: Transient, NeverWaits: true}, "Assert Print PrintV2"},
	{Traits{Effect: Transient, NeverWaits: true, Axes: Elementwise}, "CheckNumerics CheckNumericsV2"},
	{Traits{Effect: Transient}, "ReadFile"},

	// Models and tokenizers that are resources.
	{Traits{Effect: Transient}, "BoostedTreesPredict BoostedTreesEnsembleResourceHandleOp"},
	{Traits{Effect: Transient, Custom: true}, `SentencepieceOp SentencepieceTokenizeOp SentencepieceTokenizeWithOffsetsOp SentencepieceDetokenizeOp
		SentencepieceVocabSizeOp SentencepieceIdToStringOp SentencepieceStringToIdOp WordpieceTokenizeWithOffsets
		SimpleMLInferenceOp SimpleMLInferenceOpWithHandle SimpleMLInferenceLeafIndexOpWithHandle SimpleMLCreateModelResource`},

	// Tensor lists, and the tensor arrays and stacks of TensorFlow 1.
	{Traits{Axes: NewList}, "TensorListReserve EmptyTensorList"},
	{Traits{Axes: ListFromTensor}, "TensorListFromTensor"},
	{Traits{Axes: ListStack}, "TensorListStack"},
	{Traits{Axes: ListGet}, "TensorListGetItem"},
	{Traits{Axes: ListSet}, "TensorListSetItem TensorListPushBack"},
	{Traits{Axes: ListLength}, "TensorListLength"},
	{Traits{Effect: Transient, Step: LeavesStepResources, Axes: NewList}, "TensorArrayV3"},
	{Traits{Effect: Transient, Step: LeavesStepResources}, "TensorArray TensorArrayV2 Stack StackV2"},
	{Traits{Effect: Transient, Axes: ListFromTensor}, "TensorArrayScatterV3"},
	{Traits{Effect: Transient, Axes: ListStack}, "TensorArrayGatherV3"},
	{Traits{Effect: Transient, Axes: ListGet}, "TensorArrayReadV3"},
	{Traits{Effect: Transient, Axes: ListSet}, "TensorArrayWriteV3"},
	{Traits{Effect: Transient, Axes: ListLength}, "TensorArraySizeV3"},
	{Traits{Effect: Transient}, `TensorArrayClose TensorArrayCloseV3 TensorArrayConcat TensorArrayConcatV3 TensorArrayGather TensorArrayGrad
		TensorArrayGradV2 TensorArrayGradV3 TensorArrayGradWithShape TensorArrayPack TensorArrayRead TensorArrayScatter TensorArraySize
		TensorArraySplit TensorArraySplitV3 TensorArrayUnpack TensorArrayWrite StackClose StackCloseV2 StackPop StackPopV2 StackPush StackPushV2`},

	// Ops that pass on their inputs, or change only a shape.
	{Traits{Cost: Free, Axes: Passes}, "Identity IdentityN EnsureShape StopGradient PreventGradient PlaceholderWithDefault"},
	{Traits{Effect: Transient, Axes: Passes}, "RefIdentity Snapshot"},
	{Traits{Cost: Free, Axes: Reshape}, "Reshape"},
	{Traits{Cost: Free, Axes: ExpandDims}, "ExpandDims"},
	{Traits{Cost: Free, Axes: Squeeze}, "Squeeze"},
	{Traits{Axes: Shape}, "Shape ShapeN"},
	{Traits{Axes: Size}, "Size"},
	{Traits{Axes: Rank}, "Rank"},
	{Traits{Axes: Counts}, "Range InvertPermutation"},

	// Ops on each element.
	{Traits{Axes: Elementwise}, `Add AddV2 AddN Sub Mul MulNoNan Div DivNoNan RealDiv FloorDiv TruncateDiv Mod FloorMod TruncateMod Pow
		Maximum Minimum SquaredDifference Xdivy Xlogy Xlog1py Atan2 Igamma Igammac Polygamma Zeta NextAfter ClipByValue SelectV2
		Equal NotEqual Less LessEqual Greater GreaterEqual ApproximateEqual LogicalAnd LogicalOr LogicalNot
		BitwiseAnd BitwiseOr BitwiseXor Invert LeftShift RightShift PopulationCount
		Abs Neg Sign Square Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Floor Ceil Round Rint IsNan IsInf IsFinite
		Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Erfinv Ndtri Lgamma Digamma
		Complex ComplexAbs Real Imag Angle Conj Cast ZerosLike OnesLike Bucketize
		Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sigmoid FakeQuantWithMinMaxArgs
		AsString StringToNumber StringLower StringUpper StringStrip StringLength StringJoin StaticRegexReplace StaticRegexFullMatch
		StringToHashBucket StringToHashBucketFast StringToHashBucketStrong DecodeBase64 EncodeBase64`},
	{Traits{Axes: Selects}, "Select"},
	{Traits{Axes: AddsBias}, "BiasAdd BiasAddV1"},
	{Traits{Axes: PerElement}, "FakeQuantWithMinMaxVars RegexReplace RegexFullMatch"},
	{Traits{Axes: OneHot}, "OneHot"},

	// Products and reductions.
	{Traits{Cost: Product, Axes: MatMul, FragileWhenEmpty: true}, "MatMul"},
	{Traits{Cost: BatchedProduct, Axes: MatMul, FragileWhenEmpty: true}, "BatchMatMul BatchMatMulV2 BatchMatMulV3"},
	{Traits{Cost: Contraction, Axes: Einsum}, "Einsum"},
	{Traits{Axes: Reduces}, "Sum Mean Prod Max Min All Any EuclideanNorm ArgMax ArgMin ReduceJoin"},
	{Traits{Axes: AlongAxes}, "Cumsum Cumprod CumulativeLogsumexp ReverseV2 Roll"},
	{Traits{Axes: LastAxis}, "Softmax LogSoftmax TopKV2 FFT IFFT RFFT IRFFT RGBToHSV HSVToRGB DenseBincount"},
	{Traits{Axes: LastTwoAxes}, "MatrixBandPart MatrixInverse MatrixDeterminant Cholesky FFT2D IFFT2D RFFT2D IRFFT2D"},
	{Traits{Axes: ReversesSequences}, "ReverseSequence"},
	{Traits{Axes: RecurrentCell}, "LSTMBlockCell"},
	{Traits{Axes: RecurrentSequence}, "BlockLSTM BlockLSTMV2"},
	{Traits{Custom: true, Packs: true}, "_TfgopherPackRecurrent"},
	{Traits{Custom: true, Cost: Free}, "_TfgopherRecurrent _TfgopherRecurrentGrad"}, // They start their own threads.
	{Traits{CuDNN: true}, `CudnnRNN CudnnRNNV2 CudnnRNNV3 CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3 CudnnRNNParamsSize
		CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2 CudnnRNNParamsToCanonical CudnnRNNParamsToCanonicalV2`},

	// Ops on images.
	{Traits{DecodesImages: true}, "DecodeImage DecodeWebP DecodeJpeg DecodeAndCropJpeg DecodePng DecodeGif DecodeBmp"},
	{Traits{FragileWhenEmpty: true}, "EncodePng"},
	{Traits{Cost: Spatial, Window: Convolution, Axes: PerSample}, "Conv2D Conv3D DepthwiseConv2dNative"},
	{Traits{Cost: Spatial, Window: Pooling, Axes: PerSample}, "MaxPool MaxPool3D AvgPool AvgPool3D"},
	{Traits{Cost: Spatial, Window: InputGradient, Axes: SpreadsSamples}, "Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput"},
	{Traits{Cost: Spatial, Window: FilterGradient}, "Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter"},
	{Traits{Cost: Spatial, Window: MaxPoolGradient}, "MaxPoolGrad MaxPool3DGrad"},
	{Traits{Cost: Spatial, Window: AvgPoolGradient}, "AvgPoolGrad AvgPool3DGrad"},
	{Traits{Cost: Spatial, Axes: NormalizesBatch}, "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"},
	{Traits{Cost: Spatial, Axes: PerSample}, "MaxPoolV2 FusedPadConv2D FusedResizeAndPadConv2D"},
	{Traits{Cost: Spatial}, `FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3 MaxPoolGradV2 MaxPoolGradGrad MaxPoolGradGradV2
		MaxPool3DGradGrad MaxPoolWithArgmax MaxPoolGradWithArgmax QuantizedConv2D QuantizedMaxPool QuantizedAvgPool`},
	{Traits{Axes: PerSample}, `LRN Dilation2D DepthToSpace SpaceToDepth ExtractImagePatches ExtractVolumePatches
		ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ScaleAndTranslate`},

	// Ops that move elements.
	{Traits{Axes: Transpose}, "Transpose ConjugateTranspose"},
	{Traits{Axes: Pack}, "Pack"},
	{Traits{Axes: Unpack}, "Unpack"},
	{Traits{Axes: Concat}, "Concat ConcatV2"},
	{Traits{Axes: Split}, "Split"},
	{Traits{Axes: SplitV}, "SplitV"},
	{Traits{Axes: Slice}, "Slice"},
	{Traits{Axes: StridedSlice}, "StridedSlice"},
	{Traits{Axes: Pad}, "Pad PadV2 MirrorPad"},
	{Traits{Axes: Tile}, "Tile"},
	{Traits{Axes: Fill}, "Fill"},
	{Traits{Axes: BroadcastTo}, "BroadcastTo"},
	{Traits{Axes: Gather}, "Gather GatherV2"},
	{Traits{Axes: GatherNd}, "GatherNd"},
	{Traits{Axes: SpaceToBatch}, "SpaceToBatchND"},
	{Traits{Axes: BatchToSpace}, "BatchToSpaceND"},
	{Traits{Axes: ParsesExamples}, "ParseExample ParseExampleV2"},

	// Other ops that only compute.
	{Traits{Arithmetic: true}, `Where Unique UniqueV2 ListDiff LinSpace Bitcast BroadcastArgs Cross L2Loss InTopKV2 NthElement LowerBound UpperBound
		ScatterNd TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin TensorScatterUpdate DynamicStitch DynamicPartition
		SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd
		Diag DiagPart MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 MatrixSetDiag MatrixSetDiagV2
		MatrixSetDiagV3 MatrixSolve MatrixTriangularSolve LogMatrixDeterminant SelfAdjointEigV2 Qr Svd BesselI0e BesselI1e
		SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits AdjustContrastv2 AdjustHue AdjustSaturation CropAndResize
		ImageProjectiveTransformV2 ImageProjectiveTransformV3 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 CombinedNonMaxSuppression`},
}
