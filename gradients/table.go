package gradients

import (
	"maps"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// A ruleSet holds rules by op. A nil rule says that the op has no gradient.
type ruleSet map[string]Rule

var (
	rulesMu sync.RWMutex
	rules   = ruleSet{}
)

// coreRuleSets are for variables, calls and control flow.
func coreRuleSets() []ruleSet { return []ruleSet{variableRules, controlRules} }

// opRuleSets are for all other ops, by subject.
func opRuleSets() []ruleSet {
	return []ruleSet{
		activationRules, arrayRules, complexRules, constantRules, convolutionRules, csrRules, decompositionRules,
		gatherRules, imageRules, listRules, mathRules, matMulRules, matrixRules, normalizationRules, poolingRules,
		quantizationRules, randomRules, recurrentRules, reductionRules, segmentRules, sparseRules, specialRules,
		variantRules,
	}
}

// The table is filled here, since some rules use tapes, which use the table.
func init() {
	for _, set := range slices.Concat(coreRuleSets(), opRuleSets()) {
		maps.Copy(rules, set)
	}
}

// Register adds the rule of an op that has none, such as a custom op, for the whole
// process. A nil rule says that the op has no gradient. To change the gradient of
// one use of an op, see [Custom].
func Register(op string, rule Rule) error {
	rulesMu.Lock()
	defer rulesMu.Unlock()
	if _, taken := rules[op]; taken {
		return tf.Errorf(tf.AlreadyExists, "the op %s already has a gradient rule", op)
	}
	rules[op] = rule
	return nil
}

// ruleFor returns a node's rule, which is nil if it has no gradient.
func ruleFor(n *engine.Node) (Rule, error) {
	if own, ok := n.Payload.(Rule); ok {
		return own, nil
	}
	if n.Str(engine.CustomGradientAttr) != "" {
		return loadedGrad, nil
	}
	rulesMu.RLock()
	defer rulesMu.RUnlock()
	rule, known := rules[n.Op]
	if !known {
		return nil, tf.Errorf(tf.Unimplemented, "the op %s has no gradient rule: add one with gradients.Register, or put StopGradient after it", n.Op)
	}
	return rule, nil
}
