package distribute

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

const (
	// bucketBytes is where a bucket closes: large enough that latency hardly counts,
	// and small enough that one travels while the next is computed.
	bucketBytes = 4 << 20
	// rowBlock is what gathered rows are padded to a multiple of, since TensorFlow
	// keeps a record for each size of a collective.
	rowBlock = 64
)

type collective int

const (
	summing collective = iota
	gathering
)

var wireTypes = []tf.DType{tf.Float32, tf.Float64, tf.Int64}

// wireType returns the type that values travel as, or 0 if they cannot.
func wireType(dtype tf.DType) tf.DType {
	switch {
	case dtype == tf.Float64:
		return dtype
	case dtype.IsFloat():
		return tf.Float32
	case dtype.IsInteger(), dtype == tf.Bool:
		return tf.Int64
	}
	return 0
}

func checkOperand(x *tf.Tensor) error {
	if err := x.Err(); err != nil {
		return err
	}
	if wireType(x.DType()) == 0 {
		return tf.Errorf(tf.InvalidArgument, "replicas can exchange real numbers and bools, not %v", x.DType())
	}
	return nil
}

// collect runs a collective on a vector of a wire type.
//
// TensorFlow pairs the replicas' ops by a key, which must always have the same
// shape. Workers may trace different numbers of functions, so the key is made from
// the kind, type and size alone. Two ops with one key never run at once, since
// effects keep their program order.
func (g *Group) collect(s *tf.Scope, kind collective, x *tf.Tensor) *tf.Tensor {
	const codes = 8
	code := int(kind)*len(wireTypes) + slices.Index(wireTypes, x.DType())
	size, group := tf.Scalar(int32(g.Size())), tf.Scalar(g.key)
	instance := x.DynamicSize().Cast(tf.Int32).Mod((1 << 31) / codes).Mul(codes).Add(code)
	if kind == gathering {
		return op.CollectiveGatherV2(s, x, size, group, instance, nil)
	}
	return op.CollectiveReduceV2(s, x, size, group, instance, nil, "Add", "Id")
}

// Sum returns the sum of each tensor over all replicas, with the same bits in each.
// The tensors travel in buckets, in order, so list first those that are ready
// first. It has no gradient.
func (g *Group) Sum(s *tf.Scope, tensors ...*tf.Tensor) []*tf.Tensor {
	sums := make([]*tf.Tensor, len(tensors))
	open, sizes := map[tf.DType][]int{}, map[tf.DType]int{}
	send := func(wire tf.DType) {
		g.sumBucket(s, wire, open[wire], tensors, sums)
		open[wire], sizes[wire] = nil, 0
	}
	for i, x := range tensors {
		if err := checkOperand(x); err != nil {
			sums[i] = tf.Failed(err)
			continue
		}
		if !x.Shape().Known() {
			sums[i] = tf.Failed(tf.Errorf(tf.InvalidArgument, "Sum needs known shapes, got %v: use EnsureShape", x.Shape()))
			continue
		}
		if g.Size() == 1 || x.Shape().Size() == 0 {
			sums[i] = x.In(s)
			continue
		}
		wire := wireType(x.DType())
		open[wire] = append(open[wire], i)
		if sizes[wire] += x.Shape().Size() * wire.Size(); sizes[wire] >= bucketBytes {
			send(wire)
		}
	}
	for _, wire := range wireTypes {
		if len(open[wire]) > 0 {
			send(wire)
		}
	}
	return sums
}

func (g *Group) sumBucket(s *tf.Scope, wire tf.DType, members []int, tensors, sums []*tf.Tensor) {
	flat, size := make([]*tf.Tensor, len(members)), 0
	for n, i := range members {
		flat[n] = tensors[i].Cast(wire).Reshape(-1)
		size += tensors[i].Shape().Size()
	}
	total, from := g.collect(s, summing, tf.Concat(0, flat...)).EnsureShape(tf.Shape{size}), 0
	for _, i := range members {
		x := tensors[i]
		to := from + x.Shape().Size()
		sums[i], from = total.Slice(tf.Span(from, to)).Reshape(x.Shape()...).Cast(x.DType()), to
	}
}

// Gather joins the rows that x has in each replica, in an order that is the same in
// all. The numbers of rows may differ. It has no gradient.
func (g *Group) Gather(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
	if err := g.unmade(); err != nil {
		return tf.Failed(err)
	}
	if err := checkOperand(x); err != nil {
		return tf.Failed(err)
	}
	shape := x.Shape()
	if shape.Rank() < 1 || !shape[1:].Known() || shape[1:].Size() == 0 {
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "Gather needs rows of a known shape that are not empty, got %v", shape))
	}
	if g.Size() == 1 {
		return x.In(s)
	}
	wire, width := wireType(x.DType()), shape[1:].Size()
	rows := tensorlist.OnHost(x.DynamicDim(0)).Cast(tf.Int64).Reshape(1)
	counts := tensorlist.OnHost(g.collect(s, gathering, tensorlist.OffHost(rows))).Reshape(g.Size(), 1)
	padded := counts.Max().FloorDiv(rowBlock).Add(1).Mul(rowBlock)
	padding := tf.Fill(tensorlist.OffHost(padded.Sub(rows).Mul(width)).In(s), 0, wire)
	all := g.collect(s, gathering, tf.Concat(0, x.Cast(wire).Reshape(-1), padding))
	used := op.Where(tf.Range(0, padded, 1).Less(counts).Reshape(-1)).Reshape(-1)
	return all.Reshape(append([]int{-1}, shape[1:]...)...).Gather(tensorlist.OffHost(used), 0).Cast(x.DType())
}

// Broadcast gives this process's variables the values that the chief's have.
func (g *Group) Broadcast(ctx context.Context, variables []*tf.Variable) error {
	if err := g.unmade(); err != nil {
		return err
	}
	if g.cluster == nil {
		return nil
	}
	return g.Run(ctx, func(s *tf.Scope, r Replica) error {
		for rest := variables; len(rest) > 0; {
			n := 0
			for size := 0; n < len(rest) && size < bucketBytes; n++ {
				size += rest[n].Shape().Size() * rest[n].DType().Size()
			}
			_, err := tf.Tidy(s, func(s *tf.Scope) ([]*tf.Tensor, error) { return nil, g.broadcast(s, r, rest[:n]) })
			if rest = rest[n:]; err != nil {
				return err
			}
		}
		return nil
	})
}

// broadcast sums the first replica's values with the others' zeros.
func (g *Group) broadcast(s *tf.Scope, r Replica, variables []*tf.Variable) error {
	values := make([]*tf.Tensor, len(variables))
	for i, v := range variables {
		if r.Index == 0 {
			values[i] = v.Read(s)
		} else {
			values[i] = tf.Zeros(v.DType(), v.Shape()...)
			defer values[i].Close()
		}
	}
	for i, sum := range g.Sum(s, values...) {
		err := sum.Err()
		if err == nil && r.Local == 0 && r.Index != 0 {
			err = variables[i].Assign(s, sum)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
