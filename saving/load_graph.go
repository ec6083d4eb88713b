package saving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/saving/internal/bundle"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

func loadFrozen(ctx context.Context, path string) (*Model, error) {
	session, err := LoadGraph(ctx, path)
	if err != nil {
		if filecheck.NamesKerasFile(path) {
			err = fmt.Errorf("%w; keras.Load opens a Keras file, and tfgopher export makes a SavedModel of it", err)
		}
		return nil, err
	}
	m := &Model{lifetime: session.life, session: session}
	inputs, outputs := session.ends()
	for _, key := range []string{"predict", DefaultSignature} {
		sig, err := session.Signature(inputs, outputs)
		if err != nil {
			return nil, m.abandon(fmt.Errorf("%s: %w", path, err))
		}
		sig.key = key
		m.signatures = append(m.signatures, sig)
	}
	return m, nil
}

// loadGraph loads a SavedModel as TensorFlow Serving does: it runs the graph's
// own restore and init ops in a session.
func loadGraph(ctx context.Context, src *source, reason string) (*Model, error) {
	session, err := newSession(src.meta.GraphDef, reason, runtime.TenantOf(ctx))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", modelFile(src.dir), err)
	}
	m := &Model{lifetime: session.life, session: session}
	if err := initializeGraph(ctx, session, src); err != nil {
		return nil, m.abandon(err)
	}
	filled := variablesIn(src.index.Needed(append(src.initOps(), src.meta.SaverDef.GetRestoreOpName()), nil))
	for key, def := range signaturesOf(src.meta) {
		inputs, outputs := graphdef.Flatten(def.Inputs), graphdef.Flatten(def.Outputs)
		found := auditSignature(src.index, inputs, outputs)
		sig, err := session.prepare(key, def, nil, found)
		if err != nil {
			sig = newSignature(m.lifetime, key, def, inputs.Specs, outputs.Specs, found)
			sig.fail(err)
		}
		if takesAnyShape(src.index, def) {
			sig.acceptAnyShape()
		}
		for _, name := range slices.Sorted(maps.Keys(variablesIn(src.index.Needed(outputs.Tensors, inputs.Tensors)))) {
			if !filled[name] && !found.stateful { // A stateful signature may fill it itself.
				sig.fail(missingVariable(name))
			}
		}
		m.signatures = append(m.signatures, sig)
	}
	return m, nil
}

func initializeGraph(ctx context.Context, session *Session, src *source) error {
	feeds := tf.Named{}
	defer host.Close(feeds)
	for _, asset := range src.assets {
		feeds[asset.tensor] = tf.Scalar(asset.file.path)
	}
	if err := restoreGraph(ctx, session, src, feeds); err != nil {
		return err
	}
	if ops := src.initOps(); len(ops) > 0 {
		if _, err := session.Run(ctx, feeds, nil, ops...); err != nil {
			return fmt.Errorf("%s: initializing the model's tables and assets: %w", src.dir, err)
		}
	}
	return nil
}

func restoreGraph(ctx context.Context, session *Session, src *source, assets tf.Named) error {
	saver, prefix := src.meta.SaverDef, variablesPrefix(src.dir)
	files, _ := os.ReadDir(filepath.Dir(prefix))
	if saver.GetRestoreOpName() == "" || len(files) == 0 && len(variablesIn(src.meta.GraphDef.Node)) == 0 {
		return nil
	}
	index, err := bundle.Open(prefix)
	if err != nil {
		return err
	}
	err = index.WithPrefix(func(prefix string) error {
		feeds := maps.Clone(assets)
		feeds[saver.FilenameTensorName] = tf.Scalar(prefix)
		defer feeds[saver.FilenameTensorName].Close()
		_, err := session.Run(ctx, feeds, nil, saver.RestoreOpName)
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, tf.DataLoss) {
		return index.Explain("", err)
	}
	if err != nil {
		return fmt.Errorf("%s: the checkpoint does not fit the graph; export the model again: %w", prefix, err)
	}
	return nil
}

// variablesIn returns the names under which nodes keep variables in a session.
func variablesIn(nodes []*tfpb.NodeDef) map[string]bool {
	names := map[string]bool{}
	for _, node := range nodes {
		if isVariable(node) {
			names[cmp.Or(string(node.Attr["shared_name"].GetS()), node.Name)] = true
		}
	}
	return names
}

func isVariable(node *tfpb.NodeDef) bool {
	return opinfo.Of(node.Op).Variable
}
