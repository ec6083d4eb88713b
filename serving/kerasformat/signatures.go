package kerasformat

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// maxTextBytes bounds a served text, since one without spaces is tokenized whole, however little of it is kept.
const maxTextBytes = 1 << 20

// These inputs are the server's own, beside those of a [pretrained.Signature].
var (
	promptNames = tf.Spec{Name: "prompt_name", DType: tf.String, Shape: tf.Shape{tf.Unknown}}
	tokenIDs    = tf.Spec{Name: "token_ids", DType: tf.Int32, Shape: tf.Shape{tf.Unknown, tf.Unknown}}
)

// servableOf gives a model one signature for each set of inputs that it takes.
func servableOf(m *pretrained.Model) serving.Servable {
	own := m.Signature()
	whole := signature{own, m, own.Inputs()}
	if m.Tokenizer() == nil {
		return serving.Servable{Signatures: []typed.Signature{&whole}, Labels: m.Labels()}
	}
	all := []typed.Signature{&textSignature{whole}}
	with := func(inputs ...tf.Spec) signature { return signature{own, m, inputs} }
	if optional := own.OptionalInputs(); optional != nil {
		all = append(all, &textSignature{with(append(own.Inputs(), optional...)...)})
	}
	if m.Task() == pretrained.Embedding {
		all = append(all, &promptedSignature{with(append(own.Inputs(), promptNames)...)}, &idsSignature{with(tokenIDs)})
	}
	return serving.Servable{Signatures: all, Labels: m.Labels()}
}

// A signature is that of a pretrained model, for one set of inputs.
type signature struct {
	*pretrained.Signature
	model  *pretrained.Model
	inputs []tf.Spec
}

func (s *signature) Inputs() []tf.Spec { return slices.Clone(s.inputs) }

func (s *signature) BatchErr() error {
	if s.model.Task() == pretrained.TokenClassification {
		return errors.New("each row of entities is filled up to the longest")
	}
	return nil
}

// check refuses other inputs than the signature's, and any two that differ in their rows.
func (s *signature) check(inputs tf.Named) error {
	for _, spec := range s.inputs {
		t := inputs[spec.Name]
		switch {
		case t == nil || len(inputs) != len(s.inputs):
			return tf.Errorf(tf.InvalidArgument, "the model's inputs are %q, got %.100q", tensorlist.Names(s.inputs), slices.Sorted(maps.Keys(inputs)))
		case t.Err() != nil:
			return t.Err()
		case t.DType() != spec.DType || !spec.Shape.Compatible(t.Shape()):
			return tf.Errorf(tf.InvalidArgument, "input %q: want %v %v, got %v %v", spec.Name, spec.DType, spec.Shape, t.DType(), t.Shape())
		case t.Shape()[0] != inputs[s.inputs[0].Name].Shape()[0]:
			return tf.Errorf(tf.InvalidArgument, "input %q has %d rows, and %q has another number", spec.Name, t.Shape()[0], s.inputs[0].Name)
		}
	}
	return nil
}

// texts reads a signature's first input, and its second if it has one.
func (s *signature) texts(inputs tf.Named) (columns [2][]string, err error) {
	if err := s.check(inputs); err != nil {
		return columns, err
	}
	for i, spec := range s.inputs {
		if columns[i], err = tf.Values[string](inputs[spec.Name]); err != nil {
			return columns, err
		}
		if row := slices.IndexFunc(columns[i], func(text string) bool { return len(text) > maxTextBytes }); row >= 0 {
			return columns, tf.Errorf(tf.InvalidArgument, "input %q: text %d has %d bytes, over the limit of 1 MiB", spec.Name, row, len(columns[i][row]))
		}
	}
	return columns, nil
}

// embeddings makes the output of an embedding model.
func (s *signature) embeddings(vectors [][]float32) (tf.Named, error) {
	t := tf.FromSlice(slices.Concat(vectors...), len(vectors), s.model.Dimensions())
	if t.Err() != nil {
		return nil, t.Err()
	}
	return tf.Named{s.Outputs()[0].Name: t}, nil
}

// A textSignature takes texts, or pairs of them.
type textSignature struct{ signature }

func (s *textSignature) OptionalInputs() []tf.Spec {
	if s.model.Task() == pretrained.Embedding {
		return []tf.Spec{promptNames}
	}
	return s.Signature.OptionalInputs()
}

func (s *textSignature) CountTokens(ctx context.Context, inputs tf.Named) (int, bool, error) {
	columns, err := s.texts(inputs)
	if err != nil {
		return 0, false, err
	}
	count, err := s.model.CountTokens(ctx, columns[0], columns[1], pretrained.EmbedOptions{})
	return count.Tokens, count.Truncated, err
}

func (s *textSignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	if _, err := s.texts(inputs); err != nil {
		return nil, err
	}
	return s.Signature.Predict(ctx, inputs)
}

// A promptedSignature embeds each text after one of the model's prompts.
type promptedSignature struct{ signature }

// byPrompt calls use for the texts of each prompt, with their rows.
func (s *promptedSignature) byPrompt(inputs tf.Named, use func(texts []string, rows []int, options pretrained.EmbedOptions) error) error {
	columns, err := s.texts(inputs)
	if err != nil {
		return err
	}
	rows, texts := map[string][]int{}, map[string][]string{}
	for row, name := range columns[1] {
		rows[name], texts[name] = append(rows[name], row), append(texts[name], columns[0][row])
	}
	for name := range rows {
		if err := use(texts[name], rows[name], pretrained.EmbedOptions{PromptName: name}); err != nil {
			return err
		}
	}
	return nil
}

func (s *promptedSignature) CountTokens(ctx context.Context, inputs tf.Named) (tokens int, truncated bool, err error) {
	err = s.byPrompt(inputs, func(texts []string, _ []int, options pretrained.EmbedOptions) error {
		count, err := s.model.CountTokens(ctx, texts, nil, options)
		tokens, truncated = tokens+count.Tokens, truncated || count.Truncated
		return err
	})
	return tokens, truncated, err
}

func (s *promptedSignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	all := make([][]float32, max(inputs[promptNames.Name].Shape().Dim(0), 0))
	err := s.byPrompt(inputs, func(texts []string, rows []int, options pretrained.EmbedOptions) error {
		vectors, err := s.model.EmbedWith(ctx, texts, options)
		for i := 0; err == nil && i < len(rows); i++ {
			all[rows[i]] = vectors[i]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.embeddings(all)
}

// An idsSignature embeds rows of token ids, each of which ends at its first -1.
type idsSignature struct{ signature }

func (s *idsSignature) ids(inputs tf.Named) ([][]int32, error) {
	if err := s.check(inputs); err != nil {
		return nil, err
	}
	t := inputs[tokenIDs.Name]
	values, err := tf.Values[int32](t)
	if err != nil {
		return nil, err
	}
	if t.Shape()[1] == 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "input %q has no ids", tokenIDs.Name)
	}
	rows := slices.Collect(slices.Chunk(values, t.Shape()[1]))
	for i, row := range rows {
		if end := slices.Index(row, -1); end >= 0 {
			rows[i] = row[:end]
		}
	}
	return rows, nil
}

func (s *idsSignature) CountTokens(_ context.Context, inputs tf.Named) (int, bool, error) {
	ids, err := s.ids(inputs)
	if err != nil {
		return 0, false, err
	}
	count, err := s.model.CountIDs(ids)
	return count.Tokens, count.Truncated, err
}

func (s *idsSignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	ids, err := s.ids(inputs)
	if err != nil {
		return nil, err
	}
	vectors, err := s.model.EmbedIDs(ctx, ids)
	if err != nil {
		return nil, err
	}
	return s.embeddings(vectors)
}
