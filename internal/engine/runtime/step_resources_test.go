package runtime

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func mainContext() *Context { return global.started.Load().main.context }

func hasResourcesLeft() bool {
	stepUsers := &mainContext().stepUsers
	stepUsers.Lock()
	defer stepUsers.Unlock()
	return stepUsers.resourcesLeft
}

func TestCallsThatAlwaysOverlapAreStillCleanedUpAfter(t *testing.T) {
	_, err := start()
	expect.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		const call = 10 * time.Millisecond
		mainContext().EnterStep(t.Context())
		var caller sync.WaitGroup
		for range 2 * clearingDelay / call {
			caller.Go(func() {
				time.Sleep(call)
				mainContext().LeaveStep(opinfo.LeavesStepResources)
			})
			mainContext().EnterStep(t.Context())
			if caller.Wait(); !hasResourcesLeft() {
				mainContext().LeaveStep(opinfo.LeavesStepResources)
				return
			}
		}
		mainContext().LeaveStep(opinfo.LeavesStepResources)
		t.Error("what the calls left was never freed")
	})
}

func TestAnEndlessCallHoldsOthersUpOnlyOnce(t *testing.T) {
	_, err := start()
	expect.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		mainContext().EnterStep(t.Context())
		defer mainContext().LeaveStep(opinfo.BorrowsStepResources)
		var waited time.Duration
		for range 10 {
			before := time.Now()
			mainContext().EnterStep(t.Context())
			waited += time.Since(before)
			mainContext().LeaveStep(opinfo.LeavesStepResources)
			time.Sleep(clearingDelay * 2)
		}
		if waited != clearingDelay {
			t.Errorf("calls waited for %v, want %v", waited, clearingDelay)
		}
	})
}
