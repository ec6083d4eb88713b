package saving

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Snapshot returns the model that export would write and [LoadWith] would read back, without any file.
// It has the weights of one step. They share their memory with the variables until training next changes those.
//
// Export is a function such as a Keras model's Export method. It must pass its two arguments to
// one call of [Export], and do nothing else with the folder, which does not exist.
func Snapshot(ctx context.Context, export func(ctx context.Context, dir string) error, options LoadOptions) (*Model, error) {
	if export == nil || options.Session {
		return nil, tf.Errorf(tf.InvalidArgument, "a snapshot needs a function that exports, and cannot run in a session")
	}
	return withEngine(options, func() (*Model, error) {
		var held heldExport
		defer held.close()
		// The export works where the variables are, and only the load on the caller's threads.
		if err := export(context.WithValue(runtime.WithTenant(ctx, nil), heldExportKey{}, &held), nowhere); err != nil {
			return nil, fmt.Errorf("taking a snapshot: %w", err)
		}
		if held.builder == nil {
			return nil, tf.Errorf(tf.InvalidArgument, "taking a snapshot: the function did not pass its context and folder to saving.Export")
		}
		return held.load(ctx)
	})
}

// nowhere is the folder of a snapshot. Nothing can be written below it, so an export that tries fails.
var nowhere = filepath.Join(os.DevNull, "a snapshot has no files")

type heldExportKey struct{}

// A heldExport is an export that stays in memory.
type heldExport struct {
	builder  *modelBuilder
	meta     *tfpb.MetaGraphDef
	attached attachments.Files
}

// holderOf returns what takes an export in place of dir, or nil.
func holderOf(ctx context.Context, dir string) *heldExport {
	if held, ok := ctx.Value(heldExportKey{}).(*heldExport); ok && dir == nowhere && held.builder == nil {
		return held
	}
	return nil
}

func (h *heldExport) close() {
	if h.builder != nil {
		h.builder.state.close()
	}
}

func (h *heldExport) load(ctx context.Context) (*Model, error) {
	b, meta := h.builder, proto.CloneOf(h.meta) // A load changes the functions, which the export has only borrowed.
	src := &source{dir: nowhere, meta: meta, index: graphdef.NewIndex(meta.GraphDef), assets: make([]savedAsset, len(b.assets)), values: map[int32]*tf.Tensor{}}
	for i, v := range b.state.variables {
		src.values[b.placed[v].id] = b.state.values[i]
	}
	for owner, place := range b.placed {
		if file, ok := owner.(*assetFile); ok {
			src.assets[b.objects.Nodes[place.id].GetAsset().AssetFileDefIndex].file = file
		}
	}
	m, err := loadObjects(ctx, src)
	if err != nil {
		return nil, err
	}
	m.attachments, m.objects.values = h.attached, nil
	return m, nil
}
