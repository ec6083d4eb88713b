package tf

import "github.com/tfgopher/tfgopher/internal/compat"

// PadMode says what Pad adds.
type PadMode int

// The modes of Pad, each shown adding two elements before 1 2 3.
const (
	PadConstant  PadMode = iota // 0 0 1 2 3
	PadReflect                  // 3 2 1 2 3
	PadSymmetric                // 2 1 1 2 3
)

// PadOptions are the settings of Pad. The zero value pads with zeros.
type PadOptions struct {
	_ compat.Growable

	Mode PadMode
	// Value is the scalar that PadConstant adds.
	Value Operand
}

// Pad adds widths[i][0] elements before axis i and widths[i][1] after it.
func (t *Tensor) Pad(widths [][2]int, options PadOptions) *Tensor {
	flat := make([]int, 0, 2*len(widths))
	for _, width := range widths {
		if width[0] < 0 || width[1] < 0 {
			return t.refuse("Pad: the widths %v must not be negative", widths)
		}
		flat = append(flat, width[0], width[1])
	}
	paddings := asIndex(flat).Reshape(len(widths), 2)
	switch {
	case options.Mode == PadConstant && options.Value == nil:
		return rawPad(t, paddings)
	case options.Mode == PadConstant:
		return rawPadV2(t, paddings, t.like(options.Value))
	case options.Value != nil:
		return t.refuse("Pad: only PadConstant takes a Value")
	case options.Mode == PadReflect:
		return rawMirrorPad(t, paddings, "REFLECT")
	case options.Mode == PadSymmetric:
		return rawMirrorPad(t, paddings, "SYMMETRIC")
	}
	return t.refuse("Pad: mode %d is not PadConstant, PadReflect or PadSymmetric", options.Mode)
}
