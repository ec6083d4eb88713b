package pretrained

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// The attachments of a .keras file or a SavedModel that make it a pretrained model.
const (
	manifestAttachment = "pretrained/manifest.json"
	filesAttachments   = "pretrained/files/" // the folder's files that were read, but for its weights
	spareAttachments   = "pretrained/spare/" // the bytes of each spare tensor
)

const manifestVersion = 1

// A manifest is all that is known of a model besides its network and its files.
type manifest struct {
	Version int  `json:"version"`
	Task    Task `json:"task"`
	// Architecture is the class that transformers loads the weights into, or empty for another library's model.
	Architecture string   `json:"architecture,omitempty"`
	Labels       []string `json:"labels,omitempty"`
	// Problem is transformers's problem_type, which says what the logits mean.
	Problem string `json:"problem,omitempty"`
	// Config has what else a family changes in config.json when it is saved.
	Config map[string]any `json:"config,omitempty"`
	// Columns are those of the table that the model was trained on, by their part in it.
	Columns map[string]string `json:"columns,omitempty"`

	Text  *textSettings  `json:"text,omitempty"`  // nil unless the model takes text
	Image *imageSettings `json:"image,omitempty"` // nil unless it takes images

	Weights []binding `json:"weights"`
}

const (
	singleLabel = "single_label_classification"
	multiLabel  = "multi_label_classification"
	regression  = "regression"
)

// An attachmentHolder is a Keras model or a SavedModel.
type attachmentHolder interface {
	Attachment(name string) ([]byte, bool)
	AttachmentNames() []string
}

func readManifest(holder attachmentHolder) (*manifest, error) {
	content, ok := holder.Attachment(manifestAttachment)
	if !ok {
		return nil, fmt.Errorf("%w: it has no attachment %s", ErrNotPretrained, manifestAttachment)
	}
	m := &manifest{}
	err := json.Unmarshal(content, m)
	switch {
	case m.Version > manifestVersion:
		return nil, tf.Errorf(tf.Unimplemented, "%s has version %d, and this tfgopher reads up to %d", manifestAttachment, m.Version, manifestVersion)
	case err != nil:
		return nil, tf.Errorf(tf.DataLoss, "%s: %v", manifestAttachment, err)
	case !slices.Contains(tasks, m.Task):
		return nil, tf.Errorf(tf.DataLoss, "%s has the unknown task %.100q", manifestAttachment, m.Task)
	}
	return m, nil
}
