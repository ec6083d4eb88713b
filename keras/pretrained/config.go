package pretrained

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

const configFile = "config.json"

// columnsKey is our addition to a config, which transformers keeps and ignores.
const columnsKey = "tfgopher_columns"

// commonConfig has the settings that mean the same in every family.
type commonConfig struct {
	ModelType     string            `keras:"model_type"`
	Architectures []string          `keras:"architectures"`
	Labels        map[string]string `keras:"id2label"`
	LabelCount    int               `keras:"num_labels,min=1,max=1000000"`
	Problem       string            `keras:"problem_type,oneof=single_label_classification|multi_label_classification|regression"`
	Columns       map[string]string `keras:"tfgopher_columns"`

	_ struct{} `keras:"is_decoder,only=false"`
	_ struct{} `keras:"is_encoder_decoder,only=false"`
	_ struct{} `keras:"add_cross_attention,only=false"`
	_ struct{} `keras:"pruned_heads,only={}"`
}

var commonKeys = strings.Fields(`model_type architectures id2label num_labels problem_type tfgopher_columns
	is_decoder is_encoder_decoder add_cross_attention pruned_heads`)

// inertKeys have no effect on what a network computes. They are notes on its origin, and
// settings of Python's runtime, of text generation and of other libraries.
var inertKeys = strings.Fields(`transformers_version name name_or_path label2id finetuning_task task_specific_params language prefix
	dtype torch_dtype use_bfloat16 torchscript tf_legacy_loss gradient_checkpointing chunk_size_feed_forward attn_implementation
	return_dict return_dict_in_generate output_attentions output_hidden_states output_past output_scores use_cache xla_device
	initializer_range tokenizer_class tie_word_embeddings tie_encoder_decoder tie_weights_
	bos_token_id eos_token_id eos_token_ids sep_token_id cls_token_id mask_token_id unk_token_id decoder_start_token_id
	bad_words_ids suppress_tokens begin_suppress_tokens forced_bos_token_id forced_eos_token_id exponential_decay_length_penalty
	max_length min_length do_sample early_stopping num_beams num_beam_groups diversity_penalty temperature top_k top_p typical_p
	repetition_penalty length_penalty no_repeat_ngram_size encoder_no_repeat_ngram_size num_return_sequences remove_invalid_values
	directionality pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers pooler_size_per_head pooler_type
	sentence_transformers sbert_ce_default_activation_function transformers.js_config`)

// readSettings returns the settings in a JSON file, without nulls, private notes, and those to ignore.
func (b *builder) readSettings(name string) (config.Dict, error) {
	settings, err := readObject(b.files, name)
	maps.DeleteFunc(settings, func(key string, value any) bool {
		return value == nil || strings.HasPrefix(key, "_") || slices.Contains(b.options.IgnoreSettings, key)
	})
	return settings, err
}

// decodeSettings fills a struct that has keras tags, with its defaults. A setting that it lacks is an error.
func decodeSettings[T any](file string, settings config.Dict) (T, error) {
	var decoded T
	err := config.Decode(settings, &decoded)
	if err == nil {
		decoded, err = config.Resolve(decoded)
	}
	switch {
	case err == nil:
		return decoded, nil
	case strings.HasPrefix(err.Error(), "unknown setting"):
		return decoded, fmt.Errorf("%w; if it has no effect, %w", invalid("%s: %v", file, err), advice.New("list it in LoadOptions.IgnoreSettings", "give it to --ignore-setting"))
	}
	return decoded, invalid("%s: %v", file, err)
}

// familyConfig decodes the settings of config.json that are not common to all families.
func familyConfig[T any](b *builder) (T, error) { return decodeSettings[T](configFile, b.config) }

// readConfig finds the family, the task and the labels, and leaves the other settings in b.config.
func (b *builder) readConfig() (err error) {
	if b.config, err = b.readSettings(configFile); err != nil {
		return err
	}
	if err := b.translateTimm(); err != nil {
		return err
	}
	shared := config.Dict{}
	maps.DeleteFunc(b.config, func(key string, value any) bool {
		if slices.Contains(commonKeys, key) {
			shared[key] = value
		}
		return shared[key] != nil || slices.Contains(inertKeys, key)
	})
	if b.family, err = familyOf(config.Text(shared, "model_type"), b.config); err != nil {
		return err
	}
	common, err := decodeSettings[commonConfig](configFile, shared)
	if err != nil {
		return err
	}
	b.manifest.Columns = common.Columns
	return b.chooseTask(common)
}

// labels returns the names of the logits in their order.
func (c commonConfig) labels() ([]string, error) {
	if len(c.Labels) == 0 {
		return numberedLabels(cmp.Or(c.LabelCount, 2)), nil
	}
	labels := make([]string, len(c.Labels))
	for i := range labels {
		var ok bool
		if labels[i], ok = c.Labels[strconv.Itoa(i)]; !ok {
			return nil, invalid(`%s: setting "id2label" has %d labels, and none for the number %d`, configFile, len(labels), i)
		}
	}
	return labels, nil
}

// numberedLabels are what transformers calls classes that have no names.
func numberedLabels(count int) []string {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = fmt.Sprint("LABEL_", i)
	}
	return labels
}
