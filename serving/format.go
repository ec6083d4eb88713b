package serving

import (
	"context"
	"io/fs"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// A Format loads models that are not plain SavedModels, for [Options.Formats].
// Package serving/kerasformat has the one for Keras files and pretrained models.
//
// The first that has the method FromSavedModel(*saving.Model) (Servable, error) is also given the snapshots of
// [Manager.PublishLive]. Closing its Servable must close the snapshot.
type Format interface {
	// Holds reports whether a source is one model that Load should get. It is asked
	// at every search for versions, so it should look at no more than names.
	Holds(source Source) bool
	// Load opens a version. Its calls of TensorFlow should use ctx, which gives them the model's own threads.
	Load(ctx context.Context, source Source, options saving.LoadOptions) (Servable, error)
}

// A Source is where one version of a model is.
type Source struct {
	_ compat.Growable

	// Path is a file or a folder. Without FS it may also be a name with a scheme, such as hf://OWNER/NAME.
	Path string
	// FS, if not nil, holds Path.
	FS fs.FS
}

// A Servable is a version that a [Format] has loaded. It needs Signatures, or Saved, or both.
type Servable struct {
	// Signatures answer as the default signature. There may be several, for different sets of
	// inputs: a request goes to the one that takes the most of its inputs. The metadata shows the first.
	//
	// Each must be a pointer, and safe for concurrent use. With the method BatchErr it says whether its
	// requests may be merged, and with Prepare it is compiled before it is served, as a [saving.Signature]
	// is. It may also be a [TokenCounter].
	Signatures []typed.Signature
	// Saved has its signatures served too, as any SavedModel's are. Its default one is the last of those above.
	Saved *saving.Model
	// Labels name the columns of the output "logits", for the route /predict.
	Labels []string
	// Close, if not nil, frees all of it, Saved too.
	Close func() error
}

// A TokenCounter is a signature of a text model. If its requests may be merged they always
// are, with or without [Options.Batching], and a batch is measured in tokens.
type TokenCounter interface {
	// CountTokens returns how many tokens the model would read, and whether it would cut a text for that.
	CountTokens(ctx context.Context, inputs tf.Named) (tokens int, truncated bool, err error)
}

// formats are asked in order.
type formats []Format

// of returns the format that holds a source, or nil.
func (all formats) of(source Source) Format {
	for _, format := range all {
		if format.Holds(source) {
			return format
		}
	}
	return nil
}
