package layers

import (
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/tf"
)

// An AssetKeeper is a layer that has files of its own in a .keras archive, such as a vocabulary.
type AssetKeeper interface {
	Layer
	// SaveAssets returns the contents of the files by name. A name may have slashes.
	SaveAssets() (map[string][]byte, error)
	// LoadAssets runs before Build, if the archive has files for the layer.
	LoadAssets(files map[string][]byte) error
}

// chargeBudget fails the build if the layer comes from a file that is too small to hold a variable.
func (b *Builder) chargeBudget(name string, shape tf.Shape) {
	budget := anatomy.Of(b.made.owner.base()).Budget
	if budget == nil || b.err != nil {
		return
	}
	if elements, err := filecheck.ByteSize(shape, 1); err == nil && elements <= *budget {
		*budget -= elements
		return
	}
	b.fail(invalid("its settings give %s the shape %v, which is more than the file holds", name, shape))
}
