package runtime

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// maxTenantContexts bounds the threads of a process with many tenants. Further ones share.
const maxTenantContexts = 16

// A Tenant is a user of the runtime, such as a served model, whose calls must not wait for
// those of others. It has a fair share of the calls in progress, and thread pools of its own.
//
// TensorFlow's pools have no priorities, and a kernel keeps its threads until it ends. Pools
// belong to an eager context, so a tenant gets a context, and the operating system shares out
// the cores. With several devices or a cluster, all tenants use the main context.
type Tenant struct {
	share   *slotShare
	context *Context
}

// NewTenant starts the runtime, and returns a tenant that must be closed once.
func NewTenant() (*Tenant, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	rt.assigning.Lock()
	defer rt.assigning.Unlock()
	chosen, err := rt.leastUsedContext()
	if err != nil {
		return nil, base.Wrap(err)
	}
	chosen.tenants++
	rt.slots.addTenants(1)
	return &Tenant{new(slotShare), chosen}, nil
}

// Close leaves the tenant's pools to the next tenant. A nil tenant has none.
func (t *Tenant) Close() {
	if t == nil {
		return
	}
	rt := global.started.Load()
	rt.assigning.Lock()
	defer rt.assigning.Unlock()
	t.context.tenants--
	rt.slots.addTenants(-1)
}

// InMainContext returns the tenant without pools of its own, for functions that find
// resources by name: those must be the same wherever the functions are inlined.
func (t *Tenant) InMainContext() *Tenant {
	if t == nil {
		return nil
	}
	return &Tenant{t.share, global.started.Load().main.context}
}

type tenantKey struct{}

// WithTenant returns a context whose native calls are made as t.
func WithTenant(ctx context.Context, t *Tenant) context.Context {
	return context.WithValue(ctx, tenantKey{}, t)
}

// TenantOf returns the tenant that [WithTenant] has set, or nil.
func TenantOf(ctx context.Context) *Tenant {
	t, _ := ctx.Value(tenantKey{}).(*Tenant)
	return t
}

func (rt *nativeRuntime) tenantOf(ctx context.Context) *Tenant {
	return cmp.Or(TenantOf(ctx), &rt.main)
}

func (rt *nativeRuntime) leastUsedContext() (*Context, error) {
	if len(rt.devices) > 1 || rt.cluster != nil {
		return rt.main.context, nil
	}
	if others := (*rt.contexts.Load())[1:]; len(others) > 0 {
		least := slices.MinFunc(others, func(a, b *Context) int { return cmp.Compare(a.tenants, b.tenants) })
		if least.tenants == 0 || len(others) == maxTenantContexts {
			return least, nil
		}
	}
	return rt.addContext()
}

func (rt *nativeRuntime) addContext() (*Context, error) {
	config, err := proto.Marshal(rt.config)
	if err != nil {
		return nil, err
	}
	native, err := libtf.NewContext(config)
	if err != nil {
		return nil, err
	}
	all := *rt.contexts.Load()
	added := &Context{Context: native, index: len(all)}
	rt.contexts.Store(new(append(slices.Clip(all), added)))
	return added, nil
}

// addMainContext makes the first context, at which TensorFlow settles whether each CPU device
// has an intra-op pool or all share one. Logical CPUs stand for the same cores, so they share.
func (rt *nativeRuntime) addMainContext() (*Context, error) {
	const poolPerDevice = "TF_OVERRIDE_GLOBAL_THREADPOOL"
	if _, chosen := os.LookupEnv(poolPerDevice); !chosen && rt.config.DeviceCount["CPU"] == 1 {
		if err := os.Setenv(poolPerDevice, "true"); err != nil {
			return nil, err
		}
		defer os.Unsetenv(poolPerDevice) //nolint:errcheck // The name is valid.
	}
	rt.contexts.Store(new([]*Context))
	return rt.addContext()
}

// SessionConfig starts the runtime, and returns its settings for a session of a tenant, or of
// none. Every session has an intra-op pool, and those of one tenant share an inter-op pool.
func SessionConfig(t *Tenant) (*tfpb.ConfigProto, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	config := proto.CloneOf(rt.config)
	if t != nil && t.context != rt.main.context {
		config.SessionInterOpThreadPool = []*tfpb.ThreadPoolOptionProto{
			{NumThreads: config.InterOpParallelismThreads, GlobalName: fmt.Sprint("tfgopher_tenant_", t.context.index)},
		}
	}
	return config, nil
}
