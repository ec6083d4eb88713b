package pretrained

import (
	"context"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// The tokens in a full batch. On a CPU, larger ones gain nothing and leave its caches.
const (
	cpuBatchTokens = 512
	gpuBatchTokens = 16384
)

type tokens struct{ ids, types []int32 }

type textSamples struct {
	*textModality
	tokens       []tokens
	truncated    bool // some text was cut
	promptTokens int  // at the start of each text, which are not pooled
}

func (t *textModality) samplesOf(encodings []tokenizers.Encoding) *textSamples {
	return &textSamples{textModality: t, tokens: xslices.Map(encodings, func(e tokenizers.Encoding) tokens { return tokens{e.IDs, e.TypeIDs} })}
}

func (s *textSamples) sizes() []int {
	return xslices.Map(s.tokens, func(t tokens) int { return len(t.ids) })
}

func (s *textSamples) batch(_ context.Context, chosen []int) ([]*tf.Tensor, error) {
	b := batch{rows: len(chosen), length: 1}
	for _, text := range chosen {
		b.length = max(b.length, len(s.tokens[text].ids))
	}
	for row, text := range chosen {
		b.slots = append(b.slots, slot{text, row * b.length, 1})
	}
	inputs := s.tensors(b, s.inputNames())
	return inputs, tensorlist.FirstError(inputs)
}

// tensors returns the named inputs for a batch.
func (s *textSamples) tensors(b batch, names []string) []*tf.Tensor {
	return xslices.Map(names, func(name string) *tf.Tensor {
		values := make([]int32, b.rows*b.length)
		if name == idsInput {
			fill(values, s.PadID)
		}
		for _, place := range b.slots {
			text := s.tokens[place.text]
			switch own := values[place.start : place.start+len(text.ids)]; name {
			case idsInput:
				copy(own, text.ids)
			case typesInput:
				copy(own, text.types)
			case maskInput:
				fill(own, place.segment)
			case poolingInput:
				fill(own[min(s.promptTokens, len(own)):], 1)
			}
		}
		return tf.FromSlice(values, b.rows, b.length)
	})
}

func fill(values []int32, value int) {
	for i := range values {
		values[i] = int32(value)
	}
}

// A runner is the backbone of a Keras model, or else a whole SavedModel.
type runner interface {
	Inputs() []tf.Spec
	Prepare(ctx context.Context, inputs tf.Named) (saving.Placement, error)
}

func (s *textSamples) runner() runner {
	if s.model.saved != nil {
		return s.model.saved
	}
	return s.model.backbone.Signature()
}

// pack shares rows among texts where it has the backbone, whose states it can pool itself.
func (s *textSamples) pack() []batch {
	p := packer{fullTokens: cpuBatchTokens, longestRow: s.Positions, shares: s.model.saved == nil}
	if runtime.HasGPU() && (s.model.saved != nil || strings.Contains(s.model.backbone.Variables()[0].Device(), "GPU")) {
		p.fullTokens = gpuBatchTokens
	}
	return p.pack(s.sizes())
}

// feed calls use with the runner's inputs for a batch, in order and by name.
func (s *textSamples) feed(b batch, use func(ordered []*tf.Tensor, named tf.Named) error) error {
	names := tensorlist.Names(s.runner().Inputs())
	ordered, named := s.tensors(b, names), tf.Named{}
	defer tensorlist.CloseAll(ordered)
	for i, name := range names {
		named[name] = ordered[i]
	}
	return use(ordered, named)
}

func (s *textSamples) compile(ctx context.Context) (placement saving.Placement, err error) {
	for _, b := range s.pack() {
		err = s.feed(b, func(_ []*tf.Tensor, named tf.Named) (err error) {
			placement, err = s.runner().Prepare(ctx, named)
			return err
		})
		if err != nil {
			break
		}
	}
	return placement, err
}

func (s *textSamples) run(ctx context.Context, noHead bool) ([][]float32, error) {
	batches, results := s.pack(), make([][]float32, len(s.tokens))
	runBatch := func(ctx context.Context, b batch) error {
		return s.feed(b, func(ordered []*tf.Tensor, named tf.Named) error {
			if s.model.saved != nil {
				return s.runSaved(ctx, b, named, results)
			}
			return s.runParts(ctx, b, ordered, noHead, results)
		})
	}
	if len(batches) == 1 {
		return results, runBatch(ctx, batches[0])
	}
	// Cores gain more from a batch each than from sharing one, as long as few are left idle at the end.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(min(runtime.Threads(), len(batches)/4), 1))
	for _, b := range batches {
		group.Go(func() error { return runBatch(ctx, b) })
	}
	return results, group.Wait()
}

func (s *textSamples) runSaved(ctx context.Context, b batch, named tf.Named, results [][]float32) error {
	outputs, err := s.model.saved.Predict(ctx, named)
	if err != nil {
		return err
	}
	defer host.Close(outputs)
	output := outputs[s.model.Task().output()]
	if s.Pooling == nil {
		return s.eachText(b, output, func(text int, own []float32, _ int) { results[text] = slices.Clone(own) })
	}
	return distribute(b, output, results)
}

func (s *textSamples) runParts(ctx context.Context, b batch, inputs []*tf.Tensor, noHead bool, results [][]float32) error {
	states, err := predictBatch(ctx, s.model.backbone, inputs...)
	if err != nil {
		return err
	}
	defer states.Close()
	features := states
	if s.Pooling != nil {
		var pooled []float32
		if err := s.eachText(b, states, func(_ int, own []float32, width int) {
			pooled = s.appendPooled(pooled, own, width, s.promptTokens)
		}); err != nil {
			return err
		}
		features = tf.FromSlice(pooled, len(b.slots), len(pooled)/len(b.slots))
		defer features.Close()
	}
	output := features
	if !noHead {
		if output, err = predictBatch(ctx, s.model.head, features); err != nil {
			return err
		}
		defer output.Close()
	}
	if s.Pooling == nil {
		return s.eachText(b, output, func(text int, own []float32, _ int) { results[text] = slices.Clone(own) })
	}
	return distribute(b, output, results)
}

// eachText lends each text its part of a tensor that has a vector for each token of a batch.
func (s *textSamples) eachText(b batch, t *tf.Tensor, use func(text int, own []float32, width int)) error {
	width := t.Shape().Dim(-1)
	if t.Err() == nil && (t.DType() != tf.Float32 || width < 1 || !t.Shape().Equal(tf.Shape{b.rows, b.length, width})) {
		return tf.Errorf(tf.DataLoss, "the network gave %v %v for %d rows of %d tokens", t.DType(), t.Shape(), b.rows, b.length)
	}
	return host.View([]*tf.Tensor{t}, func(views []host.Tensor) error {
		values := unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(views[0].Data))), len(views[0].Data)/4)
		for _, place := range b.slots {
			use(place.text, values[place.start*width:(place.start+len(s.tokens[place.text].ids))*width], width)
		}
		return nil
	})
}

// distribute gives each text of a batch its row of a matrix.
func distribute(b batch, t *tf.Tensor, results [][]float32) error {
	values, err := tf.Values[float32](t)
	if err != nil {
		return err
	}
	if t.Rank() != 2 || t.Shape()[0] < len(b.slots) {
		return tf.Errorf(tf.DataLoss, "the network gave shape %v for %d texts", t.Shape(), len(b.slots))
	}
	width := t.Shape()[1]
	for row, place := range b.slots {
		results[place.text] = values[row*width : (row+1)*width : (row+1)*width]
	}
	return nil
}
