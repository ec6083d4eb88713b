package tokenizers

import (
	"errors"
	"maps"
)

// A Tokenizer turns texts into tokens. It comes from [Load] or [FromFiles], never changes, and is safe for concurrent use.
type Tokenizer struct {
	pipeline  *pipeline
	processor processor
	decoders  []decoder // nil if the file has none
	files     map[string][]byte

	padID         int32 // or none
	maxLength     int
	truncatesLeft bool
}

var errNotLoaded = errors.New("tokenizers: the tokenizer was not loaded; get one from Load or FromFiles")

func (t *Tokenizer) loaded() bool { return t != nil && t.pipeline != nil }

// ID returns the id of a token, as the vocabulary spells it.
func (t *Tokenizer) ID(token string) (id int32, ok bool) {
	if !t.loaded() {
		return 0, false
	}
	return t.pipeline.id(token)
}

// Token returns the token that has an id.
func (t *Tokenizer) Token(id int32) (token string, ok bool) {
	if !t.loaded() {
		return "", false
	}
	if added, ok := t.pipeline.added.byID[id]; ok {
		return added.Content, true
	}
	spelling, ok := t.pipeline.vocab.token(id)
	return string(spelling), ok
}

// VocabularySize returns one more than the highest id, with added tokens.
func (t *Tokenizer) VocabularySize() int {
	if !t.loaded() {
		return 0
	}
	return max(len(t.pipeline.vocab.byID), int(t.pipeline.added.nextID))
}

// PadID returns the id with which to fill up the shorter texts of a batch, if the tokenizer has one.
func (t *Tokenizer) PadID() (id int32, ok bool) {
	if !t.loaded() || t.padID == none {
		return 0, false
	}
	return t.padID, true
}

// MaxLength returns how many tokens the model takes, as far as the tokenizer's files tell:
// the config's model_max_length, or else the truncation in tokenizer.json, or else 0.
func (t *Tokenizer) MaxLength() int {
	if !t.loaded() {
		return 0
	}
	return t.maxLength
}

// Files returns the files that the tokenizer was read from, by name, to be stored with a
// model. [FromFiles] and Python's transformers read them. The caller must not change the bytes.
func (t *Tokenizer) Files() map[string][]byte {
	if !t.loaded() {
		return nil
	}
	return maps.Clone(t.files)
}
