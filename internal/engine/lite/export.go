package lite

import (
	"fmt"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// Export lowers a whole function to a model with one signature, for inputs of known shapes. The specs name its ports.
func Export(s *engine.Scope, c *engine.Concrete, key string, inputs, outputs []engine.Spec, int8 bool) (*tflite.Model, error) {
	if err := CheckEffects(c); err != nil {
		return nil, err
	}
	g, err := specialize(s, c, inputs)
	if err != nil {
		return nil, err
	}
	g.standalone = true
	p := cut(g, false)
	if len(p.obstacles) > 0 {
		return nil, fmt.Errorf("LiteRT cannot run its %s, or not with these types, shapes and settings", strings.Join(p.obstacles, ", "))
	}
	args := g.Args()[:len(inputs)]
	if !all(args, isHoldable) || !all(g.Results(), isHoldable) {
		return nil, fmt.Errorf("LiteRT cannot take %v and give %v", engine.Specs(args), g.Outputs())
	}
	var nodes []*engine.Node
	if len(p.stages) > 1 {
		nodes = p.stages[1]
	}
	b, err := p.build(s, nodes, func(b *builder) {
		ordered := make([]int, len(args))
		for i, arg := range args {
			ordered[i] = b.value(arg).tensor
			b.model.Tensors[ordered[i]].Name = inputs[i].Name
		}
		for i, result := range g.Results() {
			output := b.reshape(b.value(result).tensor, result.Shape())
			b.model.Tensors[output].Name, b.model.Outputs = outputs[i].Name, append(b.model.Outputs, output)
		}
		b.model.Inputs = ordered
	})
	if err != nil {
		return nil, err
	}
	if int8 {
		b.quantize()
	}
	model := b.finished()
	model.Signatures = model.EntryPoints()
	model.Signatures[0].Key = key
	return model, nil
}
