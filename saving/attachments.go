package saving

import (
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// attachmentsFolder is below assets.extra, which TensorFlow leaves to others.
const attachmentsFolder = "assets.extra/attachments"

// attachmentsCollection names the attachments in the graph. They may change what a model
// answers, so a copy that lacks one must not load.
const attachmentsCollection = "tfgopher_attachments"

func listAttachments(meta *tfpb.MetaGraphDef, attached attachments.Files) {
	if len(attached) > 0 {
		names := &tfpb.CollectionDef_BytesList{Value: xslices.Map(attached.Names(), func(name string) []byte { return []byte(name) })}
		meta.CollectionDef = map[string]*tfpb.CollectionDef{attachmentsCollection: {Kind: &tfpb.CollectionDef_BytesList_{BytesList: names}}}
	}
}

func readAttachments(dir string, meta *tfpb.MetaGraphDef) (attachments.Files, error) {
	dir = filepath.Join(dir, attachmentsFolder)
	attached, err := attachments.ReadFolder(dir)
	for _, name := range meta.CollectionDef[attachmentsCollection].GetBytesList().GetValue() {
		if _, ok := attached[string(name)]; !ok && err == nil {
			return nil, tf.Errorf(tf.NotFound, "%s lacks %.300q, which the model was exported with; copy the whole model", dir, name)
		}
	}
	return attached, err
}

// Attachment returns a copy of one of the [Module].Attachments that the model was
// exported with, and whether there is one. They are read when the model is loaded.
func (m *Model) Attachment(name string) (content []byte, ok bool) {
	if m == nil {
		return nil, false
	}
	return m.attachments.Get(name)
}

// AttachmentNames returns the names of the model's attachments, sorted.
func (m *Model) AttachmentNames() []string {
	if m == nil {
		return nil
	}
	return m.attachments.Names()
}
