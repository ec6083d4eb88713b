package pretrained

import (
	"context"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
)

// EmbedOptions are the settings of [Model.EmbedWith].
type EmbedOptions struct {
	_ compat.Growable

	// Prompt goes before each text, as "query: " must for the E5 models. PromptName instead chooses
	// one of [Model.Prompts]. Without either, the model's default prompt is used, if it has one.
	Prompt, PromptName string
}

// Embed returns a vector for each text, pooled and normalized as the model was published.
// A text is cut at [Model.MaxTokens].
func (m *Model) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	return m.EmbedWith(ctx, texts, EmbedOptions{})
}

// EmbedWith is like Embed, with options.
func (m *Model) EmbedWith(ctx context.Context, texts []string, options EmbedOptions) ([][]float32, error) {
	prompt, err := m.promptOf(options)
	if err != nil {
		return nil, err
	}
	return m.run(ctx, Embedding, inputs{texts: texts, prompt: prompt})
}

// Prompts returns the prompts that an embedding model was published with, by name.
func (m *Model) Prompts() map[string]string {
	if m.unmade() != nil || m.manifest.Text == nil {
		return nil
	}
	return maps.Clone(m.manifest.Text.Prompts)
}

func (m *Model) promptOf(o EmbedOptions) (*string, error) {
	switch {
	case o.Prompt != "" && o.PromptName != "":
		return nil, invalid("Prompt and PromptName cannot both be set")
	case o.Prompt != "":
		return &o.Prompt, nil
	case o.PromptName == "":
		return nil, nil
	}
	prompts := m.Prompts()
	prompt, ok := prompts[o.PromptName]
	if !ok {
		return nil, invalid("the model has no prompt %.100q; its prompts are %q", o.PromptName, slices.Sorted(maps.Keys(prompts)))
	}
	return &prompt, nil
}
