package opinfo

// Axes names the rule by which the axes of an op's inputs become those of its outputs.
// Where a rule speaks only of the first input, the others are settings.
type Axes uint8

// The rules.
const (
	// Mixes is the rule of an op whose every output element may depend on every input element.
	Mixes Axes = iota

	// Passes returns each input as it came.
	Passes
	// Elementwise combines the elements at one place, after broadcasting all inputs.
	Elementwise
	// Selects is Elementwise, except that a vector of conditions chooses along the first axis.
	Selects
	// AddsBias adds a vector along the axis of channels.
	AddsBias
	// LooksUp maps each element of the second input through a table.
	LooksUp
	// PerElement maps each element of the first input to a value, or to a tensor along new last axes.
	PerElement
	// Counts makes integers from its settings.
	Counts
	// OneHot adds an axis to the first input.
	OneHot

	// PerSample treats each item along the first axis of the first input alone.
	PerSample
	// SpreadsSamples is PerSample on the third input. The first is the shape of the result.
	SpreadsSamples
	// NormalizesBatch is PerSample in inference, and treats each channel alone in training.
	NormalizesBatch
	// ParsesExamples gives a row of each dense feature for each record.
	ParsesExamples
	// LastAxis works on each vector along the last axis.
	LastAxis
	// LastTwoAxes works on each matrix.
	LastTwoAxes
	// AlongAxes works along the axes that its last input lists, and keeps them.
	AlongAxes
	// Reduces works along the axes that its second input lists, and drops them unless keep_dims is set.
	Reduces
	// ReversesSequences works along seq_dim, with a length for each item along batch_dim.
	ReversesSequences
	// RecurrentCell is one step of a fused LSTM.
	RecurrentCell
	// RecurrentSequence is all of its steps.
	RecurrentSequence

	// MatMul and each of those below it is the rule of the op that it is named after, and of its other versions.
	MatMul
	Einsum
	Transpose
	Reshape
	ExpandDims
	Squeeze
	Pack
	Unpack
	Concat
	Split
	SplitV
	Slice
	StridedSlice
	Pad
	Tile
	Fill
	BroadcastTo
	Gather
	GatherNd
	SpaceToBatch
	BatchToSpace
	Shape
	Size
	Rank

	// NewList and those below it are the rules of tensor lists and tensor arrays.
	NewList
	ListFromTensor
	ListStack
	ListGet
	ListSet
	ListLength
)
