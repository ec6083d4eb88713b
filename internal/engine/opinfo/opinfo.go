// Package opinfo is the one table of what ops do beyond their definitions: their
// effects, whether they wait, what they cost, and how they treat the axes of their
// inputs. Nothing else may guess any of that from an op's name.
//
// An op that is not in the table has the zero [Traits], which is the safe treatment:
// if it is stateful it may change anything and wait for ever, and nothing is assumed
// about its axes.
package opinfo

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Traits are the facts about one op.
type Traits struct {
	Effect  Effect
	Control Control
	Cost    Cost
	Axes    Axes
	Window  Window
	Step    StepUse

	// NeverWaits says that the kernel of a stateful op returns without waiting for another thread.
	NeverWaits bool
	// Repeats says that the op runs a part of the graph any number of times.
	Repeats bool
	// Initializes says that it makes or fills a resource, as a function that runs once does.
	Initializes bool
	// Variable says that it declares a variable.
	Variable bool
	// InPlace says that it works in a variable's memory, and aborts if that has another dtype.
	InPlace bool
	// FragileWhenEmpty says that its kernel, or a fused one that replaces it, aborts or errs on an empty tensor.
	FragileWhenEmpty bool
	// DecodesImages says that it tells the format of an image from its bytes, whatever its name.
	DecodesImages bool
	// Python says that it calls back into the Python process that made the graph.
	Python bool
	// NoKernel says that only XLA runs it, so that the kernel registry does not show whether it can run.
	NoKernel bool
	// CuDNN says that its only kernel is that library's.
	CuDNN bool
	// Packs says that it lays out weights for another op, which is worth keeping between calls at any size.
	Packs bool
	// Arithmetic says that it only computes its outputs from its inputs, where no rule of axes says so.
	Arithmetic bool
	// Custom says that it comes from an op library or cgo/kernels, and so may not be registered.
	Custom bool
}

// An Effect is what an op does to state, if its definition calls it stateful or it takes a reference.
type Effect uint8

const (
	// Writes is any effect at all.
	Writes Effect = iota
	// Transient effects keep their place in the program's order, but change nothing that a later call sees.
	Transient
	// Reads ops may run in any order among themselves, and are dropped when nothing uses them.
	Reads
)

// A Control is a family of ops that decide what else runs.
type Control uint8

// The first four run functions on their inputs. The rest are the dataflow of TensorFlow 1.
const (
	NotControl Control = iota
	Call
	If
	Case
	While
	Switch
	Merge
	Frame // enters or leaves a loop
	NextIteration
)

// RunsFunctions reports whether the op is a call, a condition or a loop whose bodies are functions.
func (c Control) RunsFunctions() bool { return Call <= c && c <= While }

// IsDataflow reports whether the op is control flow of TensorFlow 1.
func (c Control) IsDataflow() bool { return c >= Switch }

// A Cost says how an op's work is estimated.
type Cost uint8

const (
	// PerOutput work is in proportion to the first output, or to the largest input if there is none.
	PerOutput Cost = iota
	// Free ops only pass on a buffer.
	Free
	// Product is a product of two matrices.
	Product
	// BatchedProduct is a product of two stacks of matrices.
	BatchedProduct
	// Contraction is a product that an equation describes.
	Contraction
	// Spatial ops have much faster kernels, which only TensorFlow's graph optimizer picks.
	Spatial
)

// A StepUse says what an op does with the container of resources that all calls of a context share.
type StepUse uint8

const (
	// NoStepResources is the usual case.
	NoStepResources StepUse = iota
	// BorrowsStepResources ops free what they put there.
	BorrowsStepResources
	// LeavesStepResources ops do not.
	LeavesStepResources
)

// A Window says how an op that slides a window over images takes its operands.
type Window uint8

const (
	// NoWindow is any other op.
	NoWindow Window = iota
	// Convolution takes images and a filter.
	Convolution
	// Pooling takes images, and has the window in its ksize.
	Pooling
	// InputGradient takes the shape of the images, a filter and the gradient of the result.
	InputGradient
	// FilterGradient takes images, the shape of a filter and the gradient of the result.
	FilterGradient
	// MaxPoolGradient takes images, their pooled form and its gradient.
	MaxPoolGradient
	// AvgPoolGradient takes the shape of the images and the gradient of the result.
	AvgPoolGradient
)

type row struct {
	Traits
	ops string // separated by spaces
}

var byName = func() map[string]*Traits {
	byName := map[string]*Traits{}
	for i := range table {
		for op := range strings.FieldsSeq(table[i].ops) {
			if byName[op] != nil {
				panic("opinfo: the table lists " + op + " twice")
			}
			byName[op] = &table[i].Traits
		}
	}
	return byName
}()

var unlisted Traits

// Of returns an op's traits, which must not be changed.
func Of(op string) *Traits {
	if traits := byName[op]; traits != nil {
		return traits
	}
	return &unlisted
}

// All yields the ops that the table lists.
func All() iter.Seq2[string, *Traits] { return maps.All(byName) }

// OnlyComputes reports whether an op is known to do nothing but compute plain tensors from its inputs.
// Having no state is not enough for that: MatchingFiles and ImmutableConst have none, and read the disk.
func OnlyComputes(def *tfpb.OpDef) bool {
	traits := Of(def.GetName())
	isOpaque := func(arg *tfpb.OpDef_ArgDef) bool {
		return arg.GetIsRef() || arg.GetType() == tfpb.DataType_DT_RESOURCE || arg.GetType() == tfpb.DataType_DT_VARIANT
	}
	return (traits.Arithmetic || traits.Axes != Mixes || traits.Cost == Spatial) && traits.Control == NotControl &&
		!HasState(def) && !slices.ContainsFunc(slices.Concat(def.GetInputArg(), def.GetOutputArg()), isOpaque)
}

// HasState reports whether an op's [Effect] applies: it is stateful, or takes a TensorFlow 1 reference.
func HasState(def *tfpb.OpDef) bool {
	return def.GetIsStateful() || slices.ContainsFunc(def.GetInputArg(), (*tfpb.OpDef_ArgDef).GetIsRef)
}
