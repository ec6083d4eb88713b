package gradients

// Rounding has no useful gradient, so these rules pass theirs straight through it.
var quantizationRules = ruleSet{
	"FakeQuantWithMinMaxArgs":           kernelOnInput("FakeQuantWithMinMaxArgsGradient"),
	"FakeQuantWithMinMaxVars":           kernelOnAllInputs("FakeQuantWithMinMaxVarsGradient"),
	"FakeQuantWithMinMaxVarsPerChannel": kernelOnAllInputs("FakeQuantWithMinMaxVarsPerChannelGradient"),
	"QuantizeAndDequantizeV2":           passOn,
	"QuantizeAndDequantizeV3":           passOn,
	"QuantizeAndDequantizeV4":           kernelOnAllInputs("QuantizeAndDequantizeV4Grad"),
	"QuantizeAndDequantizeV4Grad":       adjoint("QuantizeAndDequantizeV4Grad"),
}

// kernelOnAllInputs is the rule of an op whose gradients are kernel(g, inputs...).
func kernelOnAllInputs(kernel string) Rule {
	return func(b *Backward) tensors { return b.like(kernel, append(tensors{b.Grad(0)}, b.Inputs()...)...) }
}
