package pretrained

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// A folder has the files of a model, but for its weights. Those that are
// read from a repository are kept, since they are what the model needs later.
type folder struct {
	fetch func(name string) ([]byte, error)
	kept  map[string][]byte
}

func folderOfRepo(ctx context.Context, repo *hub.Repo) *folder {
	return &folder{func(name string) ([]byte, error) { return repo.ReadFile(ctx, name) }, map[string][]byte{}}
}

func folderOfAttachments(holder attachmentHolder) *folder {
	return &folder{func(name string) ([]byte, error) {
		if content, ok := holder.Attachment(filesAttachments + name); ok {
			return content, nil
		}
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}, map[string][]byte{}}
}

// attachedFiles returns the files that travel with a model, by their names in its folder.
func attachedFiles(holder attachmentHolder) map[string][]byte {
	files := map[string][]byte{}
	for _, attachment := range holder.AttachmentNames() {
		if name, ok := strings.CutPrefix(attachment, filesAttachments); ok {
			files[name], _ = holder.Attachment(attachment)
		}
	}
	return files
}

// read returns an error that matches fs.ErrNotExist for a file that the model lacks.
func (f *folder) read(name string) ([]byte, error) {
	if content, ok := f.kept[name]; ok {
		return content, nil
	}
	content, err := f.fetch(name)
	if err == nil {
		f.kept[name] = content
	}
	return content, err
}

func readJSON(f *folder, name string, into any) error {
	content, err := f.read(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return invalid("%s: %v", name, err)
	}
	return nil
}

func readObject(f *folder, name string) (config.Dict, error) {
	content, err := f.read(name)
	if err != nil {
		return nil, err
	}
	return parseObject(name, content)
}

func parseObject(name string, content []byte) (config.Dict, error) {
	value, err := config.Parse(content)
	object, ok := value.(config.Dict)
	if err == nil && !ok {
		err = fmt.Errorf("want an object, got %s", config.Show(value))
	}
	if err != nil {
		return nil, invalid("%s: %v", name, err)
	}
	return object, nil
}

// withSettings returns a JSON file, which may be empty, with some settings changed. A nil value removes one.
func withSettings(name string, content []byte, changes config.Dict) ([]byte, error) {
	settings := config.Dict{}
	if len(content) > 0 {
		var err error
		if settings, err = parseObject(name, content); err != nil {
			return nil, err
		}
	}
	for key, value := range changes {
		if settings[key] = value; value == nil {
			delete(settings, key)
		}
	}
	changed, err := json.MarshalIndent(settings, "", "  ")
	return append(changed, '\n'), err
}
