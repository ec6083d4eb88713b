package agreement

import (
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
)

// The conditions of the programs go each way in turn.
func TestRandomProgramsOnStandIn(t *testing.T) {
	standin.Require(t)
	forEachProgram(t, func(t *testing.T, program programBlock, seed int) {
		standin.AnswerFlags(t, seed%2 == 0)
		checkProgram(t, program, seed, false)
	})
}

// checkCompiles excuses only a determinant, for as long as Python cannot compile one with XLA either.
func checkCompiles(t *testing.T, err error) {
	t.Helper()
	var refusal string
	const noKernel = "No registered 'MatrixDeterminant' OpKernel for XLA"
	if err != nil && strings.Contains(err.Error(), noKernel) {
		reference.Run(t, standin.Script(), "determinant_refusal", map[string]any{}, &refusal)
	}
	if !strings.Contains(refusal, noKernel) {
		succeed(t, err)
	}
}
