package opinfo_test

import (
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

func TestTheTableAgreesWithTheRegistry(t *testing.T) {
	for op, traits := range opinfo.All() {
		def, err := engine.OpDef(op)
		if err != nil {
			if !traits.Custom {
				t.Error(err)
			}
			continue
		}
		has := func(kind string) bool {
			return slices.ContainsFunc(def.Attr, func(a *tfpb.OpDef_AttrDef) bool { return a.Name == kind || a.Type == kind })
		}
		switch {
		case traits.Control.RunsFunctions() && !has("func") && !has("list(func)"):
			t.Errorf("%s names no function", op)
		case traits.Window != opinfo.NoWindow && !has("padding"):
			t.Errorf("%s has no window", op)
		case (traits.NeverWaits || traits.Effect == opinfo.Reads) && !opinfo.HasState(def):
			t.Errorf("%s has no state", op)
		}
	}
}

func TestNamesThatLookAlikeShareNothing(t *testing.T) {
	for _, op := range []string{"ResourceAccumulatorTakeGradient", "ThreadPoolHandle", "NoSuchOp"} {
		if traits := *opinfo.Of(op); traits != (opinfo.Traits{}) {
			t.Errorf("%s has the traits %+v", op, traits)
		}
	}
}

func TestOnlyOpsThatAreKnownToComputeAreSaidTo(t *testing.T) {
	for op, want := range map[string]bool{
		"AddV2": true, "Conv2D": true, "ScatterNd": true, "ReadFile": false, "WriteFile": false, "MatchingFiles": false, "ImmutableConst": false,
		"GenerateVocabRemapping": false, "DebugIdentity": false, "PyFuncStateless": false, "PartitionedCall": false, "ResourceGather": false,
		"TensorListReserve": false, "Enter": false,
	} {
		if def, err := engine.OpDef(op); err != nil || opinfo.OnlyComputes(def) != want {
			t.Errorf("%s: want %v, got the opposite or %v", op, want, err)
		}
	}
}
