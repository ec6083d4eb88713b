package saving

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// A Module is what [Export] writes.
type Module struct {
	// Signatures are the functions, by key. Most callers ask for [DefaultSignature].
	// It is also written as "serve", where Keras looks for it, unless that key is taken.
	Signatures map[string]Endpoint
	// Variables come first in the model's list of variables, in this order. The
	// variables, tables and assets that the functions use are found without it.
	Variables []*tf.Variable
	// Lock, if set, is held while the variables are read, and no longer. Hold it
	// during each step of a training loop of your own, and the export has the weights of
	// one step. Variables that keras's Fit trains need none.
	Lock sync.Locker
	// Attachments are files that travel with the model, by name, for [Model.Attachment].
	// They go to assets.extra/attachments. A name has ASCII letters, digits, _ and -, with
	// single dots or slashes between them. There are at most 256, of 256 MiB in all.
	Attachments map[string][]byte
}

// An Endpoint is a function with names for its inputs and outputs.
type Endpoint struct {
	// Function must have [tf.FunctionOptions].Inputs, with [tf.Unknown] for the
	// batch size. Inputs with no name are called "input_0", "input_1" and so on.
	Function *tf.Function
	// Outputs names the results. The default is "output_0", "output_1" and so on.
	Outputs []string
}

var savedModelParts = []string{
	binaryModelFile + "*", variablesFolder, assetsFolder, "assets.extra", "fingerprint.pb", "keras_metadata.pb", "debug",
}

// Export writes a SavedModel to the folder dir. Other goroutines may go on
// training the variables and tracing functions meanwhile.
//
// It creates missing folders and replaces an earlier SavedModel atomically. It
// refuses a folder that holds anything else.
func Export(ctx context.Context, dir string, module Module) error {
	endpoints, variables := maps.Clone(module.Signatures), slices.Clone(module.Variables)
	if len(endpoints) == 0 {
		return tf.Errorf(tf.InvalidArgument, "a module needs at least one signature")
	}
	if slices.Contains(variables, nil) {
		return tf.Errorf(tf.InvalidArgument, "variable %d of the module is nil", slices.Index(variables, nil))
	}
	attached := attachments.Files(maps.Clone(module.Attachments))
	if err := attached.Check(); err != nil {
		return err
	}
	signatures := map[string]tracedEndpoint{}
	for _, key := range slices.Sorted(maps.Keys(endpoints)) {
		traced, err := endpoints[key].trace()
		if err != nil {
			return fmt.Errorf("signature %q: %w", key, err)
		}
		signatures[key] = traced
	}
	if _, ok := signatures[""]; ok {
		return tf.Errorf(tf.InvalidArgument, "a signature's key is empty; the usual one is %q", DefaultSignature)
	}
	state := takeSnapshot(variables, signatures, module.Lock)
	defer func() { state.close() }()
	if state.err != nil {
		return state.err
	}
	b := newModelBuilder(state)
	model, err := b.build(signatures)
	if err != nil {
		return err
	}
	listAttachments(model.MetaGraphs[0], attached)
	if held := holderOf(ctx, dir); held != nil {
		*held, state = heldExport{b, model.MetaGraphs[0], attached}, &snapshot{}
		return nil
	}
	if size := proto.Size(model); size > maxMessageBytes {
		return tf.Errorf(tf.ResourceExhausted, "the functions take %d bytes, and the format's limit is 2 GiB; keep large tensors in variables", size)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(model)
	if err != nil {
		return err
	}
	return replaceFolder(ctx, dir, "a SavedModel", savedModelParts, func(staged string) error {
		if err := writeBundle(variablesPrefix(staged), b.storedNames, state.values); err != nil {
			return err
		}
		if err := copyAssets(filepath.Join(staged, assetsFolder), b.assetPaths); err != nil {
			return err
		}
		if err := attached.WriteFolder(filepath.Join(staged, attachmentsFolder)); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(staged, binaryModelFile), data, 0o666)
	})
}

func copyAssets(folder string, paths map[string]string) error {
	for name, path := range paths {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		if err := copyTree(filepath.Join(folder, name), os.DirFS(filepath.Dir(path)), filepath.Base(path)); err != nil {
			return fmt.Errorf("copying the asset %s: %w", path, err)
		}
	}
	return nil
}

type tracedEndpoint struct {
	function        *exec.Executable
	inputs, outputs []tf.Spec
}

func (e Endpoint) trace() (traced tracedEndpoint, err error) {
	if e.Function == nil {
		return traced, tf.Errorf(tf.InvalidArgument, "it has no function")
	}
	if (*exec.Function)(e.Function).Options().Inputs == nil {
		return traced, tf.Errorf(tf.InvalidArgument, "its function must declare tf.FunctionOptions.Inputs; for none, give an empty slice")
	}
	if traced.function, err = (*exec.Function)(e.Function).Trace(nil); err != nil {
		return traced, err
	}
	traced.inputs, traced.outputs = bridge.WrapSpecs(traced.function.Inputs()), bridge.WrapSpecs(traced.function.Outputs())
	if len(traced.outputs) == 0 || len(e.Outputs) > 0 && len(e.Outputs) != len(traced.outputs) {
		return traced, tf.Errorf(tf.InvalidArgument, "the function has %d results and %d names for them; it needs at least one result, and a name for each or none",
			len(traced.outputs), len(e.Outputs))
	}
	if traced.inputs, err = named("input", traced.inputs, tensorlist.Names(traced.inputs)); err != nil {
		return traced, err
	}
	if names := tensorlist.Names(pythonSpecs(traced.inputs)); len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return traced, tf.Errorf(tf.InvalidArgument, "Python could not tell the inputs %s apart, since it would call them %s",
			listOf(tensorlist.Names(traced.inputs)), listOf(names))
	}
	traced.outputs, err = named("output", traced.outputs, e.Outputs)
	return traced, err
}

// named returns specs with these names, or with numbered ones where they are missing.
func named(kind string, specs []tf.Spec, names []string) ([]tf.Spec, error) {
	specs = slices.Clone(specs)
	seen := map[string]bool{}
	for i := range specs {
		spec := &specs[i]
		if spec.Name = fmt.Sprint(kind, "_", i); i < len(names) && names[i] != "" {
			spec.Name = names[i]
		}
		if seen[spec.Name] {
			return nil, tf.Errorf(tf.InvalidArgument, "more than one %s is called %q", kind, spec.Name)
		}
		if spec.DType == tf.Resource {
			return nil, tf.Errorf(tf.InvalidArgument, "the %s %q is a resource, which cannot pass in or out of a model", kind, spec.Name)
		}
		seen[spec.Name] = true
	}
	return specs, nil
}
