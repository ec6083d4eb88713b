package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var arrayRules = ruleSet{
	"Identity":               passOn,
	"Snapshot":               passOn,
	"DeepCopy":               passOn,
	"EnsureShape":            passOn,
	"PlaceholderWithDefault": passOn,
	"DebugIdentityV2":        passOn,
	"Print":                  passOn,
	"IdentityN":              identityNGrad,
	"CheckNumerics":          adjoint("CheckNumerics"),
	"CheckNumericsV2":        adjoint("CheckNumericsV2"),
	"PreventGradient": func(b *Backward) tensors {
		return b.Fail("the gradient was disabled: %s", b.Str("message"))
	},

	"Reshape":     reshapeGrad,
	"ExpandDims":  reshapeGrad,
	"Squeeze":     reshapeGrad,
	"BroadcastTo": unary(func(g, x, y *tf.Tensor) *tf.Tensor { return sumTo(g, x, y.Shape()) }),
	"Fill":        func(b *Backward) tensors { return tensors{nil, b.Grad(0).Sum()} },
	"Tile":        tileGrad,

	"Transpose":          transposeGrad(op.Transpose),
	"ConjugateTranspose": transposeGrad(op.ConjugateTranspose),
	"Reverse":            adjoint("Reverse"),
	"ReverseV2":          adjoint("ReverseV2"),
	"ReverseSequence":    adjoint("ReverseSequence"),
	"Roll":               func(b *Backward) tensors { return tensors{op.Roll(b.Grad(0), b.Input(1).Neg(), b.Input(2))} },
	"SpaceToBatch":       adjoint("BatchToSpace"),
	"BatchToSpace":       adjoint("SpaceToBatch"),
	"SpaceToBatchND":     adjoint("BatchToSpaceND"),
	"BatchToSpaceND":     adjoint("SpaceToBatchND"),
	"SpaceToDepth":       adjoint("DepthToSpace"),
	"DepthToSpace":       adjoint("SpaceToDepth"),

	"Pack": func(b *Backward) tensors {
		return op.Unpack(b.Grad(0), len(b.Inputs()), op.UnpackAxis(b.Int("axis")))
	},
	"Unpack": func(b *Backward) tensors { return tensors{tf.Stack(b.Int("axis"), b.gradsOfOutputs()...)} },
	"Concat": func(b *Backward) tensors {
		return append(tensors{nil}, unconcat(b.Grad(0), b.Inputs()[1:], b.Input(0))...)
	},
	"ConcatV2": func(b *Backward) tensors {
		n := len(b.Inputs()) - 1
		return unconcat(b.Grad(0), b.Inputs()[:n], b.Input(n))
	},
	"Split":  func(b *Backward) tensors { return tensors{nil, concatAlong(b.gradsOfOutputs(), b.Input(0))} },
	"SplitV": func(b *Backward) tensors { return tensors{concatAlong(b.gradsOfOutputs(), b.Input(2))} },

	"Slice":                    sliceGrad,
	"StridedSlice":             stridedSliceGrad,
	"StridedSliceGrad":         func(b *Backward) tensors { return tensors{4: b.sameSlice(b.Grad(0))} },
	"TensorStridedSliceUpdate": sliceUpdateGrad,
	"Pad":                      padGrad,
	"PadV2":                    padGrad,
	"MirrorPad":                adjoint("MirrorPadGrad"),
	"MirrorPadGrad":            adjoint("MirrorPad"),
}

var reshapeGrad = unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return reshapeLike(g, x) })

func identityNGrad(b *Backward) tensors { return b.grads }

// tileGrad gives the copies axes of their own, and sums over those.
func tileGrad(b *Backward) tensors {
	x := b.Input(0)
	shape := tf.Stack(1, b.Input(1).Cast(tf.Int32), x.DynamicShape()).Reshape(-1)
	copies := tf.Range(0, shape.DynamicSize(), 2)
	return tensors{reshapeLike(op.Sum(op.Reshape(b.Grad(0), shape), copies), x)}
}

func transposeGrad(transpose func(x, perm *tf.Tensor) *tf.Tensor) Rule {
	return func(b *Backward) tensors {
		perm := b.Input(1)
		if values, ok := staticInts(perm); ok {
			perm = int32s(values...)
		}
		perm = op.FloorMod(perm.Cast(tf.Int32), perm.DynamicSize())
		return tensors{transpose(b.Grad(0), op.InvertPermutation(perm))}
	}
}

// unconcat cuts g into pieces as long as the parts.
func unconcat(g *tf.Tensor, parts tensors, axis *tf.Tensor) tensors {
	sizes := make([]tf.Operand, len(parts))
	static, ok := staticInts(axis)
	for i, part := range parts {
		if ok {
			sizes[i] = dimOf(part, static[0])
		} else {
			sizes[i] = part.DynamicShape().Gather(op.FloorMod(axis.Cast(tf.Int32), op.Rank(g)), 0)
		}
	}
	return op.SplitV(g, tf.ShapeOf(sizes...), axis.Cast(tf.Int32), len(parts))
}

func concatAlong(parts tensors, axis *tf.Tensor) *tf.Tensor {
	if len(parts) == 1 {
		return parts[0]
	}
	return op.ConcatV2(parts, axis)
}

func sliceGrad(b *Backward) tensors {
	before := b.Input(1).Cast(tf.Int32)
	after := b.Input(0).DynamicShape().Sub(b.Output(0).DynamicShape()).Sub(before)
	return tensors{op.Pad(b.Grad(0), tf.Stack(1, before, after))}
}

func stridedSliceGrad(b *Backward) tensors {
	shape := b.Input(0).DynamicShape().Cast(b.Input(1).DType())
	return tensors{b.run("StridedSliceGrad", shape, b.Input(1), b.Input(2), b.Input(3), b.Grad(0))}
}

// sameSlice takes of x the slice that inputs 1 to 3 describe.
func (b *Backward) sameSlice(x *tf.Tensor) *tf.Tensor {
	return b.run("StridedSlice", x, b.Input(1), b.Input(2), b.Input(3))
}

func sliceUpdateGrad(b *Backward) tensors {
	g, value := b.Grad(0), b.Input(4)
	return b.each(
		func() *tf.Tensor {
			return b.run("TensorStridedSliceUpdate", g, b.Input(1), b.Input(2), b.Input(3), value.ZerosLike())
		},
		nil, nil, nil,
		func() *tf.Tensor {
			slice := b.sameSlice(g)
			return sumTo(slice, value, slice.Shape())
		})
}

func padGrad(b *Backward) tensors {
	g := b.Grad(0)
	inner := op.Slice(g, b.Input(1).Cast(tf.Int32).Slice(tf.All, tf.At(0)), b.Input(0).DynamicShape())
	if len(b.Inputs()) == 3 && b.Needs(2) {
		return tensors{inner, nil, g.Sum().Sub(inner.Sum())}
	}
	return tensors{inner}
}
