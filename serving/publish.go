package serving

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Publish serves a new version of a configured model, numbered after all that it has
// had, and returns the number. It calls export, such as a Keras model's Export
// method, to write a SavedModel, or what one of [Options.Formats] holds, into a
// temporary folder, so training may go on. [Manager.PublishLive] needs no files.
//
// The version is lost when the program ends. To keep versions, export them into the
// model's folder instead.
func (m *Manager) Publish(ctx context.Context, name string, export func(ctx context.Context, dir string) error) (int64, error) {
	return m.publish(name, func(model *model) (_ int64, err error) {
		temporary, remove, err := atomicfs.TempDir()
		if err != nil {
			return 0, err
		}
		defer func() {
			if err != nil {
				remove()
			}
		}()
		dir := filepath.Join(temporary, "model")
		if err := export(ctx, dir); err != nil {
			return 0, err
		}
		return model.publish(ctx, onDisk(dir), remove)
	})
}

// PublishLive is like [Manager.Publish] for a model that this process trains, and writes no files:
// the version is a [saving.Snapshot] of what export would write. It has the weights of one step.
//
// Training in other goroutines waits only while that step's weights are marked as shared. The call itself
// returns once the version serves, and the one that it replaces has finished its requests and is freed.
func (m *Manager) PublishLive(ctx context.Context, name string, export func(ctx context.Context, dir string) error) (int64, error) {
	return m.publish(name, func(model *model) (int64, error) {
		if export == nil {
			return 0, wire.Errorf(tf.InvalidArgument, "the function that exports is nil")
		}
		return model.publish(ctx, folder{source: Source{Path: "a snapshot"}, fsys: embed.FS{}, live: export}, nil)
	})
}

func (m *Manager) publish(name string, publish func(*model) (int64, error)) (int64, error) {
	if err := m.unmade(); err != nil {
		return 0, err
	}
	model, err := m.model(name)
	if err != nil {
		return 0, err
	}
	number, err := publish(model)
	if err != nil {
		return 0, fmt.Errorf("publishing to model %q: %w", name, err)
	}
	return number, nil
}

// snapshot loads a live model, as the first format that adapts SavedModels would serve it.
func (f folder) snapshot(ctx context.Context, all formats, options saving.LoadOptions) (Servable, error) {
	saved, err := saving.Snapshot(ctx, f.live, options)
	if err != nil {
		return Servable{}, err
	}
	for _, format := range all {
		if adapter, ok := format.(interface {
			FromSavedModel(*saving.Model) (Servable, error)
		}); ok {
			servable, err := adapter.FromSavedModel(saved)
			if err != nil {
				return Servable{}, errors.Join(err, saved.Close())
			}
			return servable, nil
		}
	}
	return Servable{Saved: saved, Close: saved.Close}, nil
}
