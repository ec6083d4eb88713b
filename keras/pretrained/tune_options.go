package pretrained

import (
	"io"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
)

// Weights says which of a model's weights are tuned.
type Weights string

// The choices of weights.
const (
	AllWeights Weights = "all"
	// HeadWeights leaves the backbone as it is. For a classifier it takes about as long as one prediction of the examples.
	HeadWeights Weights = "head"
	// LoRAWeights tunes the head, and a low-rank update of each dense layer of the backbone, which takes far less
	// memory. The model keeps these updates, and later tuning goes on with them.
	LoRAWeights Weights = "lora"
)

// TuneOptions are the settings of [Model.Tune].
type TuneOptions struct {
	_ compat.Growable

	Weights  Weights // AllWeights by default
	LoRARank int     // 8 by default

	// Epochs is the most passes over the examples: by default from 2 for many to 5 for few.
	Epochs    int
	BatchSize int // 32 by default, and fewer for long texts
	// LearningRate is the peak, between a warm-up and a decay to 0. The default suits the Weights and the model's size.
	LearningRate float64
	Seed         int64

	// ValidationSplit is the share of the examples that is held out. By default it is a
	// tenth, but at most 500, and none of fewer than 200. Validation is used instead if it is set.
	ValidationSplit *float64
	Validation      *Examples

	// Progress is as in keras.FitOptions.
	Progress io.Writer
}

func (o TuneOptions) check() error {
	switch {
	case !slices.Contains([]Weights{"", AllWeights, HeadWeights, LoRAWeights}, o.Weights):
		return invalid("Weights must be %s, %s or %s, got %.100q", AllWeights, HeadWeights, LoRAWeights, o.Weights)
	case o.LoRARank != 0 && o.Weights != LoRAWeights:
		return invalid("LoRARank needs the Weights %s", LoRAWeights)
	case min(o.LoRARank, o.Epochs, o.BatchSize) < 0 || !(o.LearningRate >= 0):
		return invalid("LoRARank, Epochs, BatchSize and LearningRate must not be negative, got %d, %d, %d and %v", o.LoRARank, o.Epochs, o.BatchSize, o.LearningRate)
	case o.ValidationSplit != nil && o.Validation != nil:
		return invalid("Validation and ValidationSplit cannot both be set")
	case o.ValidationSplit != nil && !(*o.ValidationSplit >= 0 && *o.ValidationSplit < 1):
		return invalid("ValidationSplit must be from 0 to below 1, got %v", *o.ValidationSplit)
	}
	return nil
}
