package feed

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/structmap"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf/data"
)

// Roles are the names of what a model takes from each element of the data.
type Roles struct {
	Inputs []string
	// Targets are the outputs that have one. Sample weights are taken only with them.
	Targets []string
	// Rest takes all other tensors too, for a step of the user's own.
	Rest bool
}

// Arrange puts the tensors of a dataset that has names in the order of inputs, targets and
// sample weights, and drops the others.
func (r Roles) Arrange(ds *data.Dataset) (*data.Dataset, error) {
	names := ds.Names()
	weights := xslices.Map(r.Targets, func(target string) string { return target + "_" + structmap.SampleWeight })
	places, err := structmap.Match(names, slices.Concat(r.Inputs, r.Targets, weights))
	if err != nil {
		return nil, invalid("in the names of the data, %w", err)
	}
	m := matching{names, places}
	inputs, targets, ownWeights := places[:len(r.Inputs)], places[len(r.Inputs):][:len(r.Targets)], places[len(r.Inputs)+len(r.Targets):]
	target, shared := m.unused(structmap.Target), m.unused(structmap.SampleWeight)
	if len(targets) == 1 && targets[0] < 0 {
		targets[0] = target
	}
	if len(inputs) == 1 && inputs[0] < 0 && r.Inputs[0] == "input" { // which has no name of its own
		if inputs[0] = m.unused("x"); inputs[0] < 0 {
			inputs[0] = m.onlyOther(target, shared)
		}
	}
	if i := slices.Index(inputs, -1); i >= 0 {
		return nil, invalid("the data has no tensor for the input %q; its names are %q", r.Inputs[i], names)
	}
	if len(targets) == 1 && targets[0] < 0 {
		if targets[0] = m.onlyOther(shared); targets[0] < 0 {
			return nil, invalid("the data has %q besides the inputs, which leaves the target open: name it %q or %q",
				xslices.Pick(names, m.others(shared)), structmap.Target, r.Targets[0])
		}
	}
	if i := slices.Index(targets, -1); i >= 0 {
		return nil, invalid("the data has no target for the output %q; its names are %q", r.Targets[i], names)
	}
	taken := slices.Concat(inputs, targets)
	switch lacking := slices.Index(ownWeights, -1); {
	case r.Rest:
		taken = append(taken, m.others()...)
	case lacking < 0:
		taken = append(taken, ownWeights...)
	case slices.Max(ownWeights) >= 0:
		return nil, invalid("the data has sample weights for some outputs, so it also needs %q", weights[lacking])
	case shared >= 0:
		taken = append(taken, shared)
	}
	return ds.Select(xslices.Pick(names, taken)...), nil
}

// A matching holds the places among the data's names that have a role.
type matching struct {
	names  []string
	places []int
}

// others returns the places that have no role, and are not among those given.
func (m matching) others(except ...int) []int {
	return slices.DeleteFunc(xslices.Range(0, len(m.names)), func(i int) bool {
		return slices.Contains(m.places, i) || slices.Contains(except, i)
	})
}

// onlyOther returns the only one of the others, or -1.
func (m matching) onlyOther(except ...int) int {
	if others := m.others(except...); len(others) == 1 {
		return others[0]
	}
	return -1
}

// unused returns the place of a name that has no role, or -1.
func (m matching) unused(name string) int {
	others := m.others()
	if i, _ := structmap.Find(xslices.Pick(m.names, others), name); i >= 0 {
		return others[i]
	}
	return -1
}
