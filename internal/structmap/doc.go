// Package structmap maps the fields of Go structs to named tensors, and back. It needs no
// native library, so that a client of a remote model can use it too. Package tf/typed
// documents the rules for users.
//
// An [Encoder] or [Decoder] checks a type once, and compiles a function for each field.
// Running those allocates nothing but the slices and pointers of decoded rows.
package structmap

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// unknown is a size that varies.
const unknown = -1

// A Spec describes an input or output. A nil Shape has an unknown rank.
type Spec struct {
	Name  string
	DType tfpb.DataType
	Shape []int
}

func (s Spec) String() string {
	if s.Shape == nil {
		return dtypes[s.DType].name(s.DType)
	}
	return dtypes[s.DType].name(s.DType) + formatShape(s.Shape)
}

func formatShape(shape []int) string {
	sizes := make([]string, len(shape))
	for i, size := range shape {
		if sizes[i] = strconv.Itoa(size); size == unknown {
			sizes[i] = "?"
		}
	}
	return "[" + strings.Join(sizes, ", ") + "]"
}

// A Tensor is a value in row-major order.
type Tensor struct {
	DType   tfpb.DataType
	Shape   []int
	Data    []byte   // for every dtype but strings, little-endian
	Strings []string // for strings
}

// rowError says which of several rows an error is about.
func rowError(row, rows int, err error) error {
	if rows == 1 {
		return err
	}
	return fmt.Errorf("row %d: %w", row, err)
}
