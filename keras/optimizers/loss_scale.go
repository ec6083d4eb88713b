package optimizers

import (
	"errors"
	"reflect"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// LossScaleOptimizer keeps float16 gradients from vanishing. [ScaleLoss]
// multiplies the loss by a scale that doubles while gradients stay finite. A
// step whose gradients are not is skipped, and halves the scale.
//
// Of [Common] it takes the name alone. Set the rest on Inner.
type LossScaleOptimizer struct {
	Common
	Inner        Optimizer `keras:"inner_optimizer,required"`
	InitialScale float64   `keras:"initial_scale,default=32768,min=0"`       // 32768 by default
	GrowthSteps  int       `keras:"dynamic_growth_steps,default=2000,min=1"` // finite steps before a doubling; 2000 by default
	_            struct{}  `keras:"dynamic,only=true,omitzero"`
}

type scaler struct {
	inner        *State
	count, scale *tf.Variable
	growthSteps  int
}

// Init implements [Optimizer].
func (o *LossScaleOptimizer) Init(state *State) (Update, error) {
	if !reflect.DeepEqual(o.Common, Common{Name: o.Name, EMAMomentum: o.EMAMomentum}) {
		return nil, invalid("set weight decay, clipping, EMA and accumulation on the inner optimizer")
	}
	if _, nested := o.Inner.(*LossScaleOptimizer); nested {
		return nil, invalid("the inner optimizer scales the loss already")
	}
	inner, err := stateFor(o.Inner, state.weights)
	if err != nil {
		return nil, err
	}
	inner.settings.LossScale = 0
	state.scaler = &scaler{
		inner:       inner,
		count:       state.Add("step_counter", tf.Scalar(int64(0))),
		scale:       state.Add("dynamic_scale", tf.Scalar(float32(o.InitialScale))),
		growthSteps: o.GrowthSteps,
	}
	return nil, nil
}

func (c *scaler) apply(s *tf.Scope, all []gradAndVar) error {
	var checks []*tf.Tensor
	for _, each := range all {
		checks = append(checks, each.g.Values.IsFinite().All())
	}
	finite, scale := tf.Stack(0, checks...).All(), c.scale.Read(s)
	err := when(s, finite, func(s *tf.Scope) error {
		return c.inner.apply(s, mapValues(all, func(g *tf.Tensor) *tf.Tensor { return g.Div(scale.Cast(g.DType())) }))
	})
	if err != nil {
		return err
	}
	count := c.count.Read(s).Add(1)
	grow := count.Equal(c.growthSteps)
	return errors.Join(
		c.count.Assign(s, tf.Where(finite.And(grow.Not()), count, 0)),
		c.scale.Assign(s, tf.Where(finite, tf.Where(grow, scale.Mul(2), scale), scale.Mul(0.5))))
}

// ScaleLoss returns what to differentiate for [Apply]: the loss itself, unless
// the optimizer scales it.
func ScaleLoss(s *tf.Scope, optimizer Optimizer, loss *tf.Tensor) *tf.Tensor {
	if isNil(optimizer) {
		return tf.Failed(invalid("the optimizer is nil"))
	}
	common := optimizer.common()
	if o, dynamic := optimizer.(*LossScaleOptimizer); dynamic && common.state == nil {
		// A trace would keep the first scale for good.
		return tf.Failed(tf.Errorf(tf.FailedPrecondition, "build the %T before it scales a loss", o))
	}
	if common.state != nil {
		if scaler := common.state.scaler; scaler != nil {
			return loss.Mul(scaler.scale.Read(s).Cast(loss.DType()))
		}
		common = &common.state.settings
	}
	if common.LossScale == 0 {
		return loss
	}
	return loss.Mul(common.LossScale)
}

func encodeLossScale(optimizer Optimizer) (config.Dict, error) {
	all, err := config.Encode(optimizer)
	own := config.Dict{}
	for _, key := range []string{"name", "inner_optimizer", "initial_scale", "dynamic_growth_steps"} {
		if value, ok := all[key]; ok {
			own[key] = value
		}
	}
	return own, err
}
