package modelfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
)

// upgradeOptimizer changes what an optimizer of Keras 2 means differently, in place.
func upgradeOptimizer(entry config.Dict) {
	class, settings := strings.TrimPrefix(config.Text(entry, "class_name"), "Custom>"), config.Object(entry, "config")
	if settings == nil {
		return
	}
	upgradeOptimizer(config.Object(settings, "inner_optimizer"))
	if _, has := settings["initial_accumulator_value"]; class == "Adagrad" && !has {
		settings["initial_accumulator_value"] = 0
	}
	decay, err := config.DecodeValue[float64](settings["decay"])
	if err != nil || decay <= 0 {
		return
	}
	if class == "Nadam" { // there it is the decay of the momentum, which Keras 3 has fixed
		delete(settings, "decay")
		return
	}
	for _, key := range []string{"lr", "learning_rate"} {
		if rate, err := config.DecodeValue[float64](settings[key]); err == nil && rate > 0 {
			settings[key] = config.Dict{"class_name": "InverseTimeDecay", "config": config.Dict{
				"initial_learning_rate": rate, "decay_steps": 1, "decay_rate": decay,
			}}
			delete(settings, "decay")
		}
	}
}

// asInKeras2 pairs an optimizer's variables with values. Keras 2 keeps the learning rate in the config alone.
func asInKeras2(variables []*tf.Variable, stored []storedValue) ([]*tf.Variable, []storedValue) {
	variables = slices.DeleteFunc(slices.Clone(variables), func(v *tf.Variable) bool { return strings.HasSuffix(v.Name(), "/learning_rate") })
	if first := stored[0].path; !strings.HasSuffix(first, "/0") && !strings.HasSuffix(first, "/iteration:0") {
		return asBefore211(variables, stored)
	}
	if len(variables) == 1 { // SGD has slots there even without momentum
		return variables, stored[:1]
	}
	if last := len(variables) - 1; isMomentumProduct(variables[last]) && len(stored) == last {
		variables = variables[:last]
	}
	return variables, stored
}

func isMomentumProduct(v *tf.Variable) bool { return strings.HasSuffix(v.Name(), "/momentum_product") }

var momentumProductPath = regexp.MustCompile(`/(m_schedule|momentum_cache)[^/]*$`)

// asBefore211 reads the layout of the older optimizers: some scalars, then the first slots of
// all weights, then the second ones. Before 2.3, only some of them keep their count of steps.
func asBefore211(variables []*tf.Variable, stored []storedValue) ([]*tf.Variable, []storedValue) {
	var slots []*tf.Variable
	rank, count := map[*tf.Variable]int{}, map[*tf.Variable]int{}
	for _, v := range variables {
		if w := notes.WeightOf(v); w != nil {
			count[w]++
			slots, rank[v] = append(slots, v), count[w]
		}
	}
	slices.SortStableFunc(slots, func(a, b *tf.Variable) int { return cmp.Compare(rank[a], rank[b]) })

	scalars := leading(stored, func(value storedValue) bool { return len(value.shape) == 0 })
	scalars = max(scalars-leading(slots, func(v *tf.Variable) bool { return len(v.Shape()) == 0 }), 0)
	values := slices.Clone(stored[scalars:])
	isLinear := func(value storedValue) bool { return strings.HasSuffix(value.path, "/linear:0") } // Ftrl's slots come in pairs
	values = slices.Concat(slices.DeleteFunc(slices.Clone(values), isLinear), slices.DeleteFunc(values, func(value storedValue) bool { return !isLinear(value) }))
	// SGD has slots even without momentum, and Adam has a placeholder for each slot of AMSGrad.
	if len(slots) == 0 || len(values) == len(slots)+len(count) && !slices.ContainsFunc(values[len(slots):], func(value storedValue) bool { return value.shape.Size() > 1 }) {
		values = values[:len(slots)]
	}
	if scalars > 0 {
		slots, values = append(slots, variables[0]), append(values, stored[0])
	}
	product := slices.IndexFunc(stored[:scalars], func(value storedValue) bool { return momentumProductPath.MatchString(value.path) })
	if last := variables[len(variables)-1]; product >= 0 && isMomentumProduct(last) {
		slots, values = append(slots, last), append(values, stored[product])
	}
	return slots, values
}

// leading counts the items at the start of a list for which is returns true.
func leading[T any](items []T, is func(T) bool) (n int) {
	for n < len(items) && is(items[n]) {
		n++
	}
	return n
}
