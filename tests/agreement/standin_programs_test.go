package agreement

import (
	"testing"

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
