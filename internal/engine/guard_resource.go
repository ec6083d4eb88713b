package engine

import "fmt"

// Kernels that work on a variable in place read its memory as the dtype that
// they were given, and abort if it has another.
func init() {
	ops := []string{"ResourceGather", "ResourceGatherNd", "ResourceStridedSliceAssign", "ResourceCountUpTo", "AssignAddVariableOp", "AssignSubVariableOp"}
	for _, kind := range []string{"Add", "Sub", "Min", "Max", "Update"} {
		ops = append(ops, "ResourceScatter"+kind, "ResourceScatterNd"+kind)
	}
	ops = append(ops, "ResourceScatterMul", "ResourceScatterDiv")
	for _, rule := range []string{
		"Adadelta", "Adagrad", "AdagradDA", "AdagradV2", "CenteredRMSProp", "Ftrl", "FtrlV2", "KerasMomentum",
		"Momentum", "ProximalAdagrad", "ProximalGradientDescent", "RMSProp",
	} {
		ops = append(ops, "ResourceApply"+rule, "ResourceSparseApply"+rule)
	}
	for _, rule := range []string{"AdaMax", "Adam", "AdamWithAmsgrad", "AddSign", "GradientDescent", "PowerSign"} {
		ops = append(ops, "ResourceApply"+rule)
	}
	protect(variablesHaveTheDType, ops...)
}

func variablesHaveTheDType(n *Node) error {
	want := n.Type("dtype")
	if want == 0 {
		want = n.Type("T")
	}
	for i, input := range n.Inputs {
		if held, ok := input.Held(); ok && held.DType != want {
			return fmt.Errorf("the variable given as %s holds %v, not %v", n.inputName(i), held.DType, want)
		}
	}
	return nil
}
