package engine

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func mainContext() *eagerContext { return global.started.Load().main.context }

func isLittered() bool {
	stepUsers := &mainContext().stepUsers
	stepUsers.Lock()
	defer stepUsers.Unlock()
	return stepUsers.littered
}

func TestCallsThatAlwaysOverlapAreStillCleanedUpAfter(t *testing.T) {
	_, err := start()
	expect.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		const call = 10 * time.Millisecond
		littersStep.enter(t.Context(), mainContext())
		var caller sync.WaitGroup
		for range 2 * clearingDelay / call {
			caller.Go(func() {
				time.Sleep(call)
				littersStep.leave(mainContext())
			})
			littersStep.enter(t.Context(), mainContext())
			if caller.Wait(); !isLittered() {
				littersStep.leave(mainContext())
				return
			}
		}
		littersStep.leave(mainContext())
		t.Error("what the calls left was never freed")
	})
}

func TestAnEndlessCallHoldsOthersUpOnlyOnce(t *testing.T) {
	_, err := start()
	expect.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		borrowsStep.enter(t.Context(), mainContext())
		defer borrowsStep.leave(mainContext())
		var waited time.Duration
		for range 10 {
			before := time.Now()
			littersStep.enter(t.Context(), mainContext())
			waited += time.Since(before)
			littersStep.leave(mainContext())
			time.Sleep(clearingDelay * 2)
		}
		if waited != clearingDelay {
			t.Errorf("calls waited for %v, want %v", waited, clearingDelay)
		}
	})
}
