package tf

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// An OpTime is the time that one op took on one kind of operands.
type OpTime struct {
	Op       string        // such as "Conv2D"
	Operands string        // their types and shapes, for people to read
	Calls    int           // how often it ran
	Time     time.Duration // of all calls together
}

// OpTimes is the result of [Profile], slowest first.
type OpTimes []OpTime

// Profile calls work, and times every op that runs under the context it is given:
// in a scope made from it, in a Keras model's Fit, Evaluate or Predict, or in a
// loaded model's Predict. With work's error it returns the times so far.
//
// Traced functions then run op by op, with their usual effects. So the times show
// which kernels are costly, and do not add up to those of a normal call: each has
// some microseconds of dispatch, an op's first call also builds its kernel, and
// nothing is fused, compiled with XLA or run side by side. A model that runs in a
// session is not seen.
func Profile(ctx context.Context, work func(ctx context.Context) error) (OpTimes, error) {
	if ctx == nil || work == nil {
		return nil, Errorf(InvalidArgument, "Profile needs a context and a function, got nil")
	}
	var mu sync.Mutex
	totals := map[[2]string]OpTime{}
	err := work(engine.WithTimer(ctx, func(n *engine.Node, elapsed time.Duration) {
		key := [2]string{n.Op, describeOperands(n.Inputs)}
		mu.Lock()
		defer mu.Unlock()
		totals[key] = OpTime{key[0], key[1], totals[key].Calls + 1, totals[key].Time + elapsed}
	}))
	mu.Lock()
	defer mu.Unlock()
	return slowestFirst(totals), err
}

func describeOperands(operands []*engine.Tensor) string {
	const most = 4
	texts := xslices.Map(operands[:min(len(operands), most)], func(t *engine.Tensor) string { return t.Spec().String() })
	if len(operands) > most {
		texts = append(texts, "...")
	}
	return strings.Join(texts, ", ")
}

func slowestFirst[K comparable](totals map[K]OpTime) OpTimes {
	return slices.SortedFunc(maps.Values(totals), func(a, b OpTime) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Op, b.Op), cmp.Compare(a.Operands, b.Operands))
	})
}

// ByOp adds up the times of each op, whatever its operands.
func (times OpTimes) ByOp() OpTimes {
	totals := map[string]OpTime{}
	for _, t := range times {
		totals[t.Op] = OpTime{Op: t.Op, Calls: totals[t.Op].Calls + t.Calls, Time: totals[t.Op].Time + t.Time}
	}
	return slowestFirst(totals)
}

// String returns a table of the 20 slowest entries and the sum of the rest.
func (times OpTimes) String() string {
	const most = 20
	var total time.Duration
	rest := OpTime{Op: fmt.Sprintf("(%d more)", len(times)-most)}
	for i, t := range times {
		if total += t.Time; i >= most {
			rest.Calls, rest.Time = rest.Calls+t.Calls, rest.Time+t.Time
		}
	}
	if len(times) > most {
		times = append(times[:most:most], rest)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "share\ttime\tcalls\top\toperands")
	for _, t := range times {
		share := 100 * float64(t.Time) / float64(max(total, 1))
		_, _ = fmt.Fprintf(table, "%4.1f%%\t%v\t%d\t%s\t%s\n", share, t.Time.Round(time.Microsecond), t.Calls, t.Op, t.Operands)
	}
	_ = table.Flush()
	return text.String()
}
