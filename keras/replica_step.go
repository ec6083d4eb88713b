package keras

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// A replicaContext is what a step on one shard gives to that on the whole batch. The
// whole's loss is the sum of each shard's loss times its share.
type replicaContext struct {
	group   *distribute.Group
	share   *tf.Tensor                  // of the batch's rows
	totals  map[*tf.Variable]*tf.Tensor // the earlier values of metrics, which hold only this shard's amounts during the step
	reduced bool
}

// savedValue is a variable with its value before the step.
type savedValue struct {
	variable *tf.Variable
	value    *tf.Tensor
}

// onShard is the body of a step whose inputs are a share, an offset for seeds, and a shard.
func (st *stepRunner) onShard(s *tf.Scope, group *distribute.Group, in []*tf.Tensor) error {
	step, err := st.split(in[2:])
	if err != nil {
		return err
	}
	c, offset := &replicaContext{group: group, share: in[0], totals: map[*tf.Variable]*tf.Tensor{}}, in[1]
	step.scope, step.replica = s, c
	if err := c.stashTotals(s, st.metrics.variables()); err != nil {
		return err
	}
	if st != st.compiled.train {
		if err := st.step(step); err != nil {
			return err
		}
		return c.allReduceState(s, st.metrics, nil)
	}

	var statistics []savedValue
	for _, v := range st.model.Variables() {
		if !v.Trainable() && v.DType().IsFloat() {
			statistics = append(statistics, savedValue{v, v.Read(s)})
		}
	}
	// Each replica draws numbers of its own, from a state that is the same in all.
	seeds := slices.DeleteFunc(st.model.StateVariables(), func(v *tf.Variable) bool { return v.DType() != tf.Int64 })
	shift := func(by *tf.Tensor) error {
		return errors.Join(xslices.Map(seeds, func(v *tf.Variable) error { return v.AssignAdd(s, by) })...)
	}
	if err := errors.Join(shift(offset), st.step(step), shift(offset.Neg())); err != nil {
		return err
	}
	if !c.reduced && len(st.compiled.trainable) > 0 {
		return invalid("with several replicas, TrainStep must call Step.Minimize, or pass its gradients through Step.Reduce")
	}
	return c.allReduceState(s, st.metrics, statistics)
}

// stashTotals zeroes those totals that it has not yet, and keeps their values.
func (c *replicaContext) stashTotals(s *tf.Scope, totals []*tf.Variable) error {
	for _, v := range totals {
		if c.totals[v] != nil {
			continue
		}
		c.totals[v] = v.Read(s)
		if err := v.Assign(s, c.totals[v].ZerosLike()); err != nil {
			return err
		}
	}
	return nil
}

// allReduceState adds all replicas' amounts to the totals, and their mean change to the statistics.
func (c *replicaContext) allReduceState(s *tf.Scope, set *metricSet, statistics []savedValue) error {
	totals := xslices.Map(set.variables(), func(v *tf.Variable) savedValue { return savedValue{v, c.totals[v]} })
	var changes []*tf.Tensor
	for _, e := range totals {
		changes = append(changes, c.zeroIfEmpty(e.variable.Read(s)))
	}
	for _, e := range statistics {
		changes = append(changes, c.weighted(e.variable.Read(s).Sub(e.value)))
	}
	sums := c.group.Sum(s, changes...)
	for i, e := range slices.Concat(totals, statistics) {
		if err := e.variable.Assign(s, e.value.Add(sums[i])); err != nil {
			return err
		}
	}
	return nil
}

func (c *replicaContext) weighted(x *tf.Tensor) *tf.Tensor { return x.Mul(c.share.Cast(x.DType())) }

// zeroIfEmpty returns x, or zeros if the shard only stands in for an empty one.
func (c *replicaContext) zeroIfEmpty(x *tf.Tensor) *tf.Tensor {
	return x.Mul(c.share.Greater(0).Cast(x.DType()))
}

// asSum corrects a loss that adds up over the shards, where the rows' mean is assumed.
func (c *replicaContext) asSum(loss *tf.Tensor) *tf.Tensor {
	if c == nil {
		return loss
	}
	return loss.DivNoNaN(c.share.Cast(loss.DType()))
}

// rescale corrects a compiled loss that is not a mean over the rows.
func (c *replicaContext) rescale(s *tf.Scope, loss *tf.Tensor) *tf.Tensor {
	if c == nil {
		return loss
	}
	reduction, ok := notes.ReductionOf(loss)
	if !ok {
		return loss
	}
	if reduction.Divisor != nil {
		own := c.zeroIfEmpty(reduction.Divisor)
		loss = loss.Mul(own.DivNoNaN(c.group.Sum(s, own)[0]).StopGradient())
	}
	return c.asSum(loss)
}

// Reduce turns the gradients of a loss that is a mean over this replica's rows, or
// that came from Loss, into those of the whole batch. With one replica it returns
// them as they are. Minimize calls it; a step that calls optimizers itself must.
func (step *Step) Reduce(grads []gradients.Gradient) []gradients.Gradient {
	c := step.replica
	if c == nil {
		return grads
	}
	c.reduced, grads = true, slices.Clone(grads)
	var dense []int
	for i, g := range slices.Backward(grads) { // the last layers' are ready first
		if g.Values != nil && g.Indices == nil {
			dense = append(dense, i)
		}
	}
	sums := c.group.Sum(step.scope, xslices.Map(dense, func(i int) *tf.Tensor { return c.weighted(grads[i].Values) })...)
	for n, i := range dense {
		grads[i].Values = sums[n]
	}
	for i, g := range grads {
		if g.Indices != nil { // rows stay apart, as optimizers see them in one process
			grads[i].Values, grads[i].Indices = c.group.Gather(step.scope, c.weighted(g.Values)), c.group.Gather(step.scope, g.Indices)
		}
	}
	return grads
}
