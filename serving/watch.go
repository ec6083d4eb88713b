package serving

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// A watch is what else happens when one request runs. Most requests have none.
type watch struct {
	request *door.Request
	shadows []int64
	logged  bool
}

// A watchKey is for one version, since a request may pass its context on to another model.
type watchKey struct{ version *Version }

// watch returns the context with which a request is to use the version.
func (v *Version) watch(ctx context.Context, request *door.Request, shadows []int64) context.Context {
	log := v.model.manager.options.RequestLog
	logged := log != nil && rand.Float64() < log.Share
	if !logged && shadows == nil && !request.Sampled() {
		return ctx
	}
	if request.Sampled() {
		request.Describe(attribute.String("tfgopher.model", v.model.name), attribute.Int64("tfgopher.version", v.number))
	}
	v.watched.Store(true)
	return context.WithValue(ctx, watchKey{v}, &watch{request, shadows, logged})
}

// watchOf returns the watch of a request, or nil.
func (v *Version) watchOf(ctx context.Context) *watch {
	if !v.watched.Load() {
		return nil
	}
	w, _ := ctx.Value(watchKey{v}).(*watch)
	return w
}

func (w *watch) predict(ctx context.Context, v *Version, s typed.Signature, inputs tf.Named) (tf.Named, error) {
	queued, started, key := time.Now(), new(instant), wire.Key(s)
	outputs, err := v.predict(ctx, s, inputs, started)
	if w.request.Ran(queued, started.time(), key); err != nil {
		return nil, err
	}
	for _, number := range w.shadows {
		v.model.shadow(number, key, inputs, outputs)
	}
	if w.logged {
		v.logRequest(key, inputs, outputs)
	}
	return outputs, nil
}

// An instant is when a request first began to run. Its batch may mark it while its caller leaves.
type instant struct{ at atomic.Pointer[time.Time] }

// mark does nothing on nil.
func (i *instant) mark() {
	if i != nil {
		i.at.CompareAndSwap(nil, new(time.Now()))
	}
}

func (i *instant) time() time.Time {
	if at := i.at.Load(); at != nil {
		return *at
	}
	return time.Time{}
}
