package tokenizers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	tokenizerFile     = "tokenizer.json"
	configFile        = "tokenizer_config.json"
	specialTokensFile = "special_tokens_map.json"
	addedTokensFile   = "added_tokens.json"
	wordPieceFile     = "vocab.txt"
	bpeFile           = "vocab.json"
	mergesFile        = "merges.txt"

	maxFileBytes = 128 << 20
)

// Load reads the tokenizer in a model's folder. The path may also be that of
// a single file: a tokenizer.json under any name, or a vocabulary that ends in .txt.
func Load(ctx context.Context, path string) (*Tokenizer, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("tokenizers: %w", err)
	}
	only := tokenizerFile
	if filepath.Ext(path) == ".txt" {
		only = wordPieceFile
	}
	return read(path, func(name string) ([]byte, error) {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case info.IsDir():
			return readFile(filepath.Join(path, name))
		case name == only:
			return readFile(path)
		}
		return nil, fs.ErrNotExist
	})
}

// FromFiles makes a tokenizer of the files of a model's folder, by name. It ignores
// those that it does not need, and keeps the others: the caller must not change their bytes.
func FromFiles(files map[string][]byte) (*Tokenizer, error) {
	return Read(func(name string) ([]byte, error) {
		if data, ok := files[name]; ok {
			return data, nil
		}
		return nil, fs.ErrNotExist
	})
}

// Read makes a tokenizer of files that are fetched as it asks for them, such as
// "tokenizer.json". For a file that the model lacks, readFile returns an error that is [fs.ErrNotExist].
// If there is no tokenizer at all, so does Read, as do [Load] and [FromFiles].
func Read(readFile func(name string) ([]byte, error)) (*Tokenizer, error) {
	if readFile == nil {
		return nil, errors.New("tokenizers: Read needs a function")
	}
	return read("", readFile)
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if err := checkSize(info.Size()); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

func checkSize(size int64) error {
	if size > maxFileBytes {
		return fmt.Errorf("its %d bytes are over the limit of 128 MiB", size)
	}
	return nil
}

// A folder reads files on demand, and keeps them and its first error.
type folder struct {
	readFile func(name string) ([]byte, error)
	files    map[string][]byte
	err      error
}

func (f *folder) fail(name string, err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("%s: %w", name, err)
	}
}

// has reads a file into f.files, if it is there.
func (f *folder) has(name string) bool {
	if f.err != nil {
		return false
	}
	data, err := f.readFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	f.fail(name, err)
	f.fail(name, checkSize(int64(len(data))))
	f.files[name] = data
	return f.err == nil
}

// decode reads a JSON file into value, if it is there.
func (f *folder) decode(name string, value any) bool {
	if !f.has(name) {
		return false
	}
	f.fail(name, json.Unmarshal(f.files[name], value))
	return f.err == nil
}

// A definition is a tokenizer.json.
type definition struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *component   `json:"normalizer"`
	PreTokenizer  *component   `json:"pre_tokenizer"`
	Model         modelJSON    `json:"model"`
	PostProcessor *component   `json:"post_processor"`
	Decoder       *component   `json:"decoder"`
	Truncation    struct {
		MaxLength int `json:"max_length"`
	} `json:"truncation"`
	Padding struct {
		Token string `json:"pad_token"`
	} `json:"padding"`
}

func read(where string, readFile func(name string) ([]byte, error)) (*Tokenizer, error) {
	f := &folder{readFile: readFile, files: map[string][]byte{}}
	t, err := f.tokenizer()
	if err != nil {
		return nil, fmt.Errorf("tokenizers: %s%w", strings.TrimPrefix(where+": ", ": "), err)
	}
	return t, nil
}

func (f *folder) tokenizer() (*Tokenizer, error) {
	var d definition
	c := f.config()
	source := tokenizerFile
	switch {
	case f.decode(tokenizerFile, &d):
		d.Model.Vocab.index()
	case f.has(wordPieceFile):
		source = wordPieceFile
		f.fail(source, d.setWordPiece(f.files[source], &c))
	case f.decode(bpeFile, &d.Model.Vocab) && f.has(mergesFile):
		source = bpeFile
		f.fail(mergesFile, d.setByteLevelBPE(f.files[mergesFile], &c))
	case f.err == nil:
		return nil, fmt.Errorf("a tokenizer needs %s, or %s, or %s and %s: %w", tokenizerFile, wordPieceFile, bpeFile, mergesFile, fs.ErrNotExist)
	}
	if f.err != nil {
		return nil, f.err
	}
	t, err := d.build(&c, source != tokenizerFile)
	if f.fail(source, err); err != nil {
		return nil, f.err
	}
	t.files = f.files
	return t, nil
}

// build makes the tokenizer. With frame, the definition came from a vocabulary, and has no post-processor yet.
func (d *definition) build(c *config, frame bool) (*Tokenizer, error) {
	vocab := new(d.Model.Vocab.vocabulary)
	model, err := d.Model.build(vocab)
	if err != nil {
		return nil, err
	}
	p := &pipeline{vocab: vocab, model: model}
	p.added = addedTokens{byID: map[int32]addedToken{}, ids: map[string]int32{}, nextID: int32(len(vocab.byID))}
	for _, token := range d.AddedTokens {
		p.addToken(token)
	}
	c.addMissingTokens(p)
	if frame {
		d.PostProcessor = c.postProcessor(p)
	}

	t := &Tokenizer{pipeline: p, processor: plainProcessor(), truncatesLeft: c.TruncationSide == "left"}
	if d.Decoder != nil {
		t.decoders = []decoder{}
	}
	err = cmp.Or(
		d.Normalizer.eachStep(func(step *component) error { return p.addNormalizer(c.override(step)) }),
		d.PreTokenizer.eachStep(func(step *component) error { return p.addPreTokenizer(c.override(step)) }),
		d.PostProcessor.eachStep(func(step *component) error { return t.processor.add(c.override(step)) }),
		d.Decoder.eachStep(func(step *component) error {
			decode, err := newDecoder(step)
			t.decoders = append(t.decoders, decode)
			return err
		}),
	)
	if err != nil {
		return nil, err
	}
	p.trimsOffsets = len(t.processor.trims) > 0
	t.maxLength, t.padID = cmp.Or(c.maxLength(), max(d.Truncation.MaxLength, 0)), none
	for _, token := range []string{c.Pad.Content, d.Padding.Token, "[PAD]", "<pad>"} {
		if id, ok := p.id(token); ok && token != "" {
			t.padID = id
			break
		}
	}
	return t, p.indexAddedTokens()
}
