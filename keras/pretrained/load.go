package pretrained

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
)

// LoadOptions are the settings of [LoadWith].
type LoadOptions struct {
	// Task is by default that of the published head, or with Labels a classification.
	// For any other task the model gets a new head, which must be trained.
	Task Task
	// Labels name the classes of a new head. The published head stays if it has just these.
	// With a single label, the head gives a score.
	Labels []string
	// Seed decides the weights of a new head.
	Seed int64

	// MaxTokens is where texts are cut, special tokens included. The default is the model's own limit.
	MaxTokens int
	// IgnoreSettings lists settings of the model's config files that you know to have no effect. Any other that is not known is an error.
	IgnoreSettings []string

	// Engine and Quantize choose what runs predictions on a CPU, as in [saving.LoadOptions].
	Engine   saving.Engine
	Quantize tf.DType

	// Progress shows downloads. The default is os.Stderr; io.Discard turns it off.
	Progress io.Writer
}

// Load reads a model from hf://OWNER/NAME[@REVISION], from a folder like the hub's, or from a .keras
// file or a SavedModel that was written of such a model. The caller closes it.
//
// Downloads go into the cache that Python's clients use, and obey HF_HOME, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE.
func Load(ctx context.Context, source string) (*Model, error) {
	return LoadWith(ctx, source, LoadOptions{})
}

// LoadWith is like Load, with options.
func LoadWith(ctx context.Context, source string, options LoadOptions) (m *Model, err error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if !hub.IsName(source) && (filecheck.NamesKerasFile(source) || filecheck.IsSavedModel(source)) {
		return loadOurs(ctx, source, options)
	}
	err = hub.Use(ctx, source, options.Progress, func(repo *hub.Repo) (err error) {
		m, err = loadRepo(ctx, repo, options)
		return err
	})
	if err == nil {
		err = cmp.Or(m.setEngine(options.Engine, options.Quantize), m.limitTokens(options.MaxTokens))
	}
	if err != nil {
		_ = m.Close()
		if !strings.HasPrefix(err.Error(), source) {
			err = fmt.Errorf("%s: %w", source, err)
		}
		return nil, err
	}
	return m, nil
}

// Recognizes reports whether source is of a kind that [Load] takes, for a program that opens other models too. It downloads nothing.
func Recognizes(source string) bool {
	switch {
	case hub.IsName(source), filepath.Ext(source) == ".safetensors": // for which Load says to give its folder
		return true
	case filecheck.IsSavedModel(source):
		return exists(source, "assets.extra/attachments/"+manifestAttachment)
	case !filecheck.NamesKerasFile(source):
		return exists(source, configFile) && !filecheck.IsKerasFolder(source)
	}
	archive, err := zip.OpenReader(source)
	if err != nil {
		return false
	}
	defer archive.Close()
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "attachments/"+manifestAttachment })
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func (o LoadOptions) check() error {
	sorted := slices.Sorted(slices.Values(o.Labels))
	switch {
	case o.Task != "" && !slices.Contains(tasks, o.Task):
		return invalid("unknown Task %.100q; the tasks are %q", o.Task, tasks)
	case o.Labels != nil && len(o.Labels) == 0:
		return invalid("Labels is empty: a head needs at least one")
	case o.MaxTokens < 0:
		return invalid("MaxTokens must not be negative, got %d", o.MaxTokens)
	}
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return invalid("Labels has %.100q twice", sorted[i])
		}
	}
	return nil
}

func loadRepo(ctx context.Context, repo *hub.Repo, options LoadOptions) (m *Model, err error) {
	b := &builder{
		ctx: ctx, repo: repo, files: folderOfRepo(ctx, repo), options: options, manifest: &manifest{Version: manifestVersion},
		seeds: rand.New(rand.NewPCG(uint64(options.Seed), 0)), spare: map[string][]byte{},
	}
	if err := b.readConfig(); err != nil {
		return nil, err
	}
	d, err := b.family.design(b)
	if err != nil {
		return nil, err
	}
	// The small files come first, so that a model which cannot be used costs no long download.
	m = &Model{manifest: b.manifest, untrained: b.newHead}
	if err := m.chooseModality(b.files); err != nil {
		return nil, err
	}
	if b.checkpoint, err = b.openCheckpoint(""); err != nil {
		return nil, err
	}
	defer b.checkpoint.Close()
	whole, err := b.assemble(d)
	if err == nil {
		b.made = append(b.made, whole)
		err = cmp.Or(b.keepSpare(d.spare), b.attachTo(whole), m.adopt(whole))
	}
	if err != nil {
		b.discard()
		return nil, err
	}
	m.release = whole.Close
	return m, nil
}

// openCheckpoint opens the weights in a subfolder, or for "" at the top.
func (b *builder) openCheckpoint(dir string) (*checkpoint, error) {
	found, err := b.repo.Weights(b.ctx, dir)
	if err != nil {
		return nil, err
	}
	file, err := safetensors.Open(b.ctx, found)
	return &checkpoint{file, path.Join(dir, weightsFile), b.family.prefix}, err
}

func (b *builder) attachTo(whole *keras.Model) (err error) {
	for name, content := range b.files.kept {
		err = cmp.Or(err, whole.Attach(filesAttachments+name, content))
	}
	for name, content := range b.spare {
		err = cmp.Or(err, whole.Attach(spareAttachments+name, content))
	}
	return cmp.Or(err, attachManifest(whole, b.manifest))
}

func attachManifest(whole *keras.Model, m *manifest) error {
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return whole.Attach(manifestAttachment, content)
}

// loadOurs reads a .keras file or a SavedModel.
func loadOurs(ctx context.Context, source string, o LoadOptions) (m *Model, err error) {
	var network io.Closer
	if filecheck.IsSavedModel(source) {
		saved, failure := saving.LoadWith(ctx, source, saving.LoadOptions{Engine: o.Engine, Quantize: o.Quantize})
		if failure != nil {
			return nil, failure
		}
		network = saved
		m, err = FromSavedModel(saved)
	} else {
		whole, failure := keras.LoadWith(ctx, source, keras.LoadOptions{NoCompile: true})
		if failure != nil {
			return nil, failure
		}
		network = whole
		if m, err = FromKeras(whole); err == nil {
			err = m.setEngine(o.Engine, o.Quantize)
		}
	}
	if err == nil {
		err = cmp.Or(m.keepsHead(o), m.limitTokens(o.MaxTokens))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", source, err), network.Close())
	}
	m.release = network.Close
	return m, nil
}

func (m *Model) keepsHead(o LoadOptions) error {
	if o.Task != "" && o.Task != m.Task() || o.Labels != nil && !sameSet(o.Labels, m.manifest.Labels) {
		return invalid("only a model from a folder or the hub can get a new head; save this one as a folder first")
	}
	return nil
}

// FromKeras returns the model whose network was loaded by keras.Load, which unlike [Load] keeps its optimizer. The network stays the caller's to close.
func FromKeras(network *keras.Model) (*Model, error) {
	m, err := fromAttachments(network)
	if err == nil {
		err = m.adopt(network)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// FromSavedModel returns the model whose network was exported. It only predicts. The export stays the caller's to close.
func FromSavedModel(export *saving.Model) (*Model, error) {
	m, err := fromAttachments(export)
	if err == nil {
		m.saved, err = export.Signature(saving.DefaultSignature)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func fromAttachments(holder attachmentHolder) (*Model, error) {
	described, err := readManifest(holder)
	if err != nil {
		return nil, err
	}
	m := &Model{manifest: described, holder: holder}
	return m, m.chooseModality(folderOfAttachments(holder))
}

func (m *Model) chooseModality(files *folder) (err error) {
	if m.manifest.Image != nil {
		m.modality, err = newImageModality(m)
		return err
	}
	if m.manifest.Text == nil {
		return tf.Errorf(tf.DataLoss, "%s does not say what the model takes", manifestAttachment)
	}
	m.modality, err = newTextModality(m, files)
	return err
}

// adopt finds the parts of a network.
func (m *Model) adopt(whole *keras.Model) error {
	part := func(name string) *keras.Model {
		layer, _ := whole.Layer(name) // its error would list the layers, and the one below says more
		nested, _ := layer.(*keras.Model)
		return nested
	}
	output := m.manifest.Task.output()
	if m.whole, m.holder, m.backbone, m.head = whole, whole, part(backboneName), part(output); m.backbone == nil || m.head == nil {
		return tf.Errorf(tf.DataLoss, "the network lacks the nested model %q or %q", backboneName, output)
	}
	// A head is too light to gain from LiteRT, and its batches have every size.
	return m.head.SetEngine(saving.TensorFlow, 0)
}

// setEngine covers the backbone too, which runs by itself for text.
func (m *Model) setEngine(chosen saving.Engine, quantize tf.DType) error {
	return cmp.Or(m.whole.SetEngine(chosen, quantize), m.backbone.SetEngine(chosen, quantize))
}
