package saving

import (
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// An Asset is a file or folder that a function reads. [Export] copies it into
// the model, and whoever loads the model gets the path of the copy.
type Asset struct {
	_ compat.Growable

	path *engine.Tensor
}

// NewAsset returns the asset at path, which must exist.
func NewAsset(path string) (*Asset, error) {
	file, err := findAssetFile(path)
	if err != nil {
		return nil, err
	}
	a := &Asset{path: file.tensor()}
	return a, a.path.Err()
}

// Path returns the asset's path as a scalar string, for ops such as ReadFile.
func (a *Asset) Path(s *tf.Scope) *tf.Tensor {
	if err := a.unmade(); err != nil {
		return tf.Failed(err)
	}
	return (*tf.Tensor)(a.path).In(s)
}

type assetFile struct {
	path   string
	folder *temporaryFolder // Kept from the collector while the path is in use.
}

// tensor returns the path in a form that a trace captures rather than keeps as a constant.
func (f *assetFile) tensor() *engine.Tensor {
	t := (*engine.Tensor)(tf.Scalar(f.path))
	t.SetNote(origin{}, f)
	t.SetNote(engine.AlwaysCapture, true)
	return t
}
