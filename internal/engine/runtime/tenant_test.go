package runtime

import (
	"context"
	"errors"
	"os"
	goruntime "runtime"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

func TestTenantsHaveBothPoolsOfTheirOwn(t *testing.T) {
	rt, err := start()
	expect.NoError(t, err)
	if goruntime.GOOS != "linux" || len(rt.devices) > 1 {
		t.Skip("threads are counted on Linux, and tenants have pools only where the CPU is the one device")
	}
	wantPools := func(what string, start func() error) {
		before, err := meter.Threads()
		expect.NoError(t, errors.Join(err, start()))
		after, err := meter.Threads()
		expect.NoError(t, err)
		if want := rt.config.IntraOpParallelismThreads + rt.config.InterOpParallelismThreads; after-before < int(want) {
			t.Errorf("%s started %d threads, want %d", what, after-before, want)
		}
	}
	var tenants []*Tenant
	add := func() error {
		tenant, err := NewTenant()
		tenants = append(tenants, tenant)
		return err
	}
	for range len(*rt.contexts.Load()) - 1 { // Those of an earlier run would be used again.
		expect.NoError(t, add())
	}
	wantPools("a tenant", add)
	last := tenants[len(tenants)-1]
	wantPools("its first session", func() error {
		settings, err := SessionConfig(last)
		expect.NoError(t, err)
		config, err := proto.Marshal(settings)
		expect.NoError(t, err)
		graph, err := libtf.NewGraph()
		expect.NoError(t, err)
		t.Cleanup(graph.Delete)
		session, err := libtf.NewSession(graph, config)
		if err == nil {
			t.Cleanup(func() { expect.NoError(t, session.Delete()) })
		}
		return err
	})
	last.Close()
	tenants = tenants[:len(tenants)-1]
	expect.NoError(t, add())
	if tenants[len(tenants)-1].context != last.context {
		t.Error("the pools of a closed tenant are not used again")
	}
	for _, tenant := range tenants {
		tenant.Close()
	}
	if value, set := os.LookupEnv("TF_OVERRIDE_GLOBAL_THREADPOOL"); set {
		t.Errorf("children would inherit TF_OVERRIDE_GLOBAL_THREADPOOL=%s", value)
	}
}

func TestSlotsAreSharedAmongTenants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		slots, a, b, c := &callSlots{free: 8, tenants: 1}, new(slotShare), new(slotShare), new(slotShare)
		ask := func(share *slotShare, count int) {
			for range count {
				go func() { _ = slots.acquire(ctx, share) }()
			}
			synctest.Wait()
		}
		want := func(when string, held ...int) {
			t.Helper()
			if synctest.Wait(); [3]int{a.held, b.held, c.held} != [3]int(held) {
				t.Fatalf("%s, the tenants hold %d, %d and %d slots; want %v", when, a.held, b.held, c.held, held)
			}
		}
		ask(a, 20)
		want("alone", 8, 0, 0)
		slots.addTenants(2)
		ask(b, 20)
		slots.release(a)
		want("when the first slot is free", 7, 1, 0)
		for range 7 {
			slots.release(a)
		}
		want("when all have turned over", 3, 3, 0)
		ask(c, 1)
		want("when a third comes", 3, 3, 1)
		cancel()
		if synctest.Wait(); len(slots.waiters) > 0 || slots.free != 1 {
			t.Errorf("%d waiters and %d free slots are left", len(slots.waiters), slots.free)
		}
	})
}
