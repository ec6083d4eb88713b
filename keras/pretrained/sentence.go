package pretrained

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// The files in which sentence-transformers says what follows the transformer.
const (
	modulesFile     = "modules.json"
	promptsFile     = "config_sentence_transformers.json"
	transformerFile = "sentence_bert_config.json"
)

type sentenceModule struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

type poolingConfig struct {
	Modes    []string `keras:"pooling_mode"`
	First    bool     `keras:"pooling_mode_cls_token"`
	Max      bool     `keras:"pooling_mode_max_tokens"`
	Mean     bool     `keras:"pooling_mode_mean_tokens"`
	RootMean bool     `keras:"pooling_mode_mean_sqrt_len_tokens"`
	Weighted bool     `keras:"pooling_mode_weightedmean_tokens"`
	Last     bool     `keras:"pooling_mode_lasttoken"`
	NoPrompt bool     `keras:"include_prompt,not"`

	_ struct{} `keras:"embedding_dimension|word_embedding_dimension,ignore"`
}

// vectorConfig is that of a module which works on the pooled vector.
type vectorConfig struct {
	_ struct{} `keras:"module_input_name,only=sentence_embedding"`
	_ struct{} `keras:"module_output_name,only=sentence_embedding"`
}

type denseConfig struct {
	vectorConfig
	Units      int    `keras:"out_features,required,min=1"`
	NoBias     bool   `keras:"bias,not"`
	Activation string `keras:"activation_function,default=Tanh"`

	_ struct{} `keras:"in_features,ignore"`
	_ struct{} `keras:"use_residual,only=false"`
}

type transformerConfig struct {
	MaxTokens int  `keras:"max_seq_length,min=1"`
	Lowercase bool `keras:"do_lower_case"`

	_ struct{} `keras:"transformer_task,only=feature-extraction"`
	_ struct{} `keras:"module_output_name,only=token_embeddings"`
	_ struct{} `keras:"processing_kwargs,only={}"`
	_ struct{} `keras:"modality_config|unpad_inputs,ignore"`
}

var torchActivations = map[string]activations.Function{
	"Identity": activations.Linear, "Tanh": activations.Tanh, "ReLU": activations.ReLU, "GELU": activations.GELU,
	"Sigmoid": activations.Sigmoid, "SiLU": activations.SiLU,
}

func className(qualified string) string { return qualified[strings.LastIndexByte(qualified, '.')+1:] }

// moduleConfig reads one of the files above, or a module's.
func moduleConfig[T any](b *builder, file string) (T, error) {
	settings, err := b.readSettings(file)
	if err != nil {
		return *new(T), err
	}
	return decodeSettings[T](file, settings)
}

// readSentenceModules sets the pooling, the prompts and the length, and returns what follows the pooling.
// A model that was not published for sentences gets the mean of its tokens, as in sentence-transformers.
func (b *builder) readSentenceModules() (head func(*tf.Tensor) *tf.Tensor, err error) {
	text := b.manifest.Text
	text.Pooling = []string{poolMean}
	if b.newHead {
		return nil, nil
	}
	var modules []sentenceModule
	if err := readJSON(b.files, modulesFile, &modules); err != nil {
		return nil, unlessAbsent(err)
	}
	if len(modules) < 2 || modules[0].class() != "Transformer" || modules[0].Path != "" || modules[1].class() != "Pooling" {
		return nil, tf.Errorf(tf.Unimplemented, "%s: want a Transformer in the folder itself and then a Pooling, got %.300q", modulesFile, modules)
	}
	if err := cmp.Or(b.readPooling(path.Join(modules[1].Path, configFile)), b.readPrompts()); err != nil {
		return nil, err
	}
	transformer, err := moduleConfig[transformerConfig](b, transformerFile)
	text.MaxTokens, text.Lowercase = transformer.MaxTokens, transformer.Lowercase
	return func(x *tf.Tensor) *tf.Tensor {
		x = layers.Apply(&layers.Identity{}, x)
		for _, module := range modules[2:] {
			if x.Err() == nil {
				x = b.applyModule(module, x)
			}
		}
		return x
	}, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// class is empty for a module that is not of sentence-transformers itself.
func (m sentenceModule) class() string {
	if !strings.HasPrefix(m.Type, "sentence_transformers.") {
		return ""
	}
	return className(m.Type)
}

func (b *builder) readPooling(file string) error {
	c, err := moduleConfig[poolingConfig](b, file)
	if err != nil {
		return err
	}
	modes := c.Modes
	for i, chosen := range []bool{c.First, c.Max, c.Mean, c.RootMean, c.Weighted, c.Last} {
		if chosen && c.Modes == nil {
			modes = append(modes, poolingModes[i])
		}
	}
	if i := slices.IndexFunc(modes, func(mode string) bool { return !slices.Contains(poolingModes, mode) }); i >= 0 {
		return tf.Errorf(tf.Unimplemented, "%s: the pooling_mode %.100q is not implemented; the modes are %q", file, modes[i], poolingModes)
	}
	if b.manifest.Text.PoolsNoPrompt = c.NoPrompt; len(modes) > 0 {
		b.manifest.Text.Pooling = modes
	}
	return nil
}

func (b *builder) readPrompts() error {
	settings, err := b.readSettings(promptsFile)
	if err != nil {
		return unlessAbsent(err)
	}
	c, err := decodeSettings[struct {
		Prompts map[string]string `keras:"prompts"`
		Default string            `keras:"default_prompt_name"`

		_ struct{} `keras:"model_type,only=SentenceTransformer"`
		_ struct{} `keras:"similarity_fn_name|requirements,ignore"`
	}](promptsFile, settings)
	if _, ok := c.Prompts[c.Default]; err == nil && c.Default != "" && !ok {
		return invalid("%s: the default_prompt_name %.100q is not among the prompts", promptsFile, c.Default)
	}
	b.manifest.Text.Prompts, b.manifest.Text.DefaultPrompt = c.Prompts, c.Default
	return err
}

func (b *builder) applyModule(module sentenceModule, x *tf.Tensor) *tf.Tensor {
	switch module.class() {
	case "Normalize":
		if _, err := moduleConfig[vectorConfig](b, path.Join(module.Path, configFile)); unlessAbsent(err) != nil {
			return tf.Failed(err)
		}
		return layers.Apply(&layers.UnitNormalization{}, x)
	case "Dense":
		return b.applyDense(module.Path, x)
	}
	return tf.Failed(tf.Errorf(tf.Unimplemented, "%s: the module %.200q is not implemented; Dense and Normalize may follow the Pooling", modulesFile, module.Type))
}

func (b *builder) applyDense(dir string, x *tf.Tensor) *tf.Tensor {
	file := path.Join(dir, configFile)
	c, err := moduleConfig[denseConfig](b, file)
	if err != nil {
		return tf.Failed(err)
	}
	activation, ok := torchActivations[className(c.Activation)]
	if !ok {
		return tf.Failed(tf.Errorf(tf.Unimplemented, "%s: the activation_function %.100q is not implemented", file, c.Activation))
	}
	own, err := b.openCheckpoint(dir)
	if err != nil {
		return tf.Failed(err)
	}
	defer own.Close()
	defer func(main *checkpoint) { b.checkpoint = main }(b.checkpoint)
	b.checkpoint = own
	layer := &layers.Dense{Units: c.Units, NoBias: c.NoBias, Activation: activation}
	return b.applyFrom(strings.ReplaceAll(dir, "/", "."), layer, []*tf.Tensor{x}, func(variable tf.Spec) (binding, bool) {
		return bindingOf("linear", variable), false
	})
}
