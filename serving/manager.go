package serving

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Manager serves named models. It is safe for concurrent use.
type Manager struct {
	doorHolder

	options Options
	metrics *metrics
	ctx     context.Context // ends with Close
	stop    context.CancelFunc
	pollers sync.WaitGroup
	ready   atomic.Bool

	requests atomic.Int64 // that a model has admitted, or that are being received

	configuring sync.Mutex // held to change models
	models      atomic.Pointer[map[string]*model]

	steering sync.Mutex // held to change traffic
	traffic  atomic.Pointer[map[string]Traffic]
}

type doorHolder = door.Holder

func (m *Manager) door() *door.Door { return door.Of(m) }

// NewManager returns a manager with no models.
func NewManager(options Options) (*Manager, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	m := &Manager{options: options, metrics: newMetrics()}
	if options.Metrics != nil {
		if err := options.Metrics.Register(m.metrics); err != nil {
			return nil, fmt.Errorf("registering metrics: %w", err)
		}
	}
	m.door().Open(options.Logger, options.Authorize, options.TracerProvider)
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.models.Store(&map[string]*model{})
	return m, nil
}

func errClosed() error { return wire.Errorf(tf.Unavailable, "the server is shutting down") }

// Configure makes these the models that are served, and unloads any others. It
// returns when their versions are loaded.
//
// An invalid config changes nothing. An error about a folder or a version leaves the
// new config in force: what works is served, and the rest is tried again. A folder
// with no versions yet is not an error.
func (m *Manager) Configure(ctx context.Context, configs ...ModelConfig) error {
	if err := m.unmade(); err != nil {
		return err
	}
	models := map[string]*model{}
	for _, config := range configs {
		if err := config.check(m.options.Formats, m.options.Store); err != nil {
			return err
		}
		if _, twice := models[config.Name]; twice {
			return wire.Errorf(tf.InvalidArgument, "two models are named %q", config.Name)
		}
		models[config.Name] = nil
	}
	m.configuring.Lock()
	defer m.configuring.Unlock()
	if m.ctx.Err() != nil {
		return errClosed()
	}
	former := *m.models.Load()
	for name := range models {
		if models[name] = former[name]; models[name] == nil {
			models[name] = newModel(m, name)
		}
	}
	m.models.Store(&models)
	for name, model := range former {
		if models[name] == nil {
			model.close()
		}
	}
	var errs []error
	for _, config := range configs {
		model := models[config.Name]
		errs = append(errs, model.configure(ctx, config))
		if former[config.Name] == nil && m.options.PollInterval > 0 {
			m.pollers.Go(model.poll)
		}
	}
	_ = m.Ready() // Remembers it, before a later config can add a model that fails.
	return errors.Join(errs...)
}

// Refresh searches every model's folder now, and returns when the versions found
// are in place. The error says which could not be loaded.
func (m *Manager) Refresh(ctx context.Context) error {
	if err := m.unmade(); err != nil {
		return err
	}
	var errs []error
	for _, model := range *m.models.Load() {
		errs = append(errs, model.refresh(ctx))
	}
	return errors.Join(errs...)
}

// Target selects a version of a model: by number, by label, or else by its [Traffic], which by default takes the highest.
type Target struct {
	Model   string
	Version *int64
	Label   string
}

// Predict runs a signature, or the default one if signature is empty. The caller
// keeps its inputs and owns the outputs.
func (m *Manager) Predict(ctx context.Context, target Target, signature string, inputs tf.Named) (outputs tf.Named, err error) {
	err = m.Use(ctx, target, func(ctx context.Context, v *Version) error {
		outputs, err = v.Predict(ctx, signature, inputs)
		return err
	})
	return outputs, err
}

// Use runs one request under the manager's limits. The version stays loaded until
// request returns, and must not be used afterwards. Since swaps wait for that,
// request must not call Configure, Refresh, Publish, PublishLive or Close.
func (m *Manager) Use(ctx context.Context, target Target, request func(context.Context, *Version) error) (err error) {
	if err := m.unmade(); err != nil {
		return err
	}
	ctx, within, own := m.door().Within(ctx)
	if own != nil {
		defer func() { own.End(wire.Code(err)) }()
	}
	admission, err := m.admit(target.Model)
	if err != nil {
		return err
	}
	defer admission.release()
	return admission.use(ctx, target, within, request)
}

func (m *Manager) model(name string) (*model, error) {
	models := *m.models.Load()
	switch model := models[name]; {
	case model != nil:
		return model, nil
	case m.ctx.Err() != nil:
		return nil, errClosed()
	case name == "":
		return nil, wire.Errorf(tf.InvalidArgument, "the request names no model")
	}
	return nil, wire.Errorf(tf.NotFound, "Servable not found for request: there is no model %.100q; the models are %q",
		name, slices.Sorted(maps.Keys(models)))
}

// Limits returns the limits in force, with the defaults filled in.
func (m *Manager) Limits() Limits {
	if m == nil {
		return Limits{}
	}
	return m.options.Limits
}

// Ready returns nil once every configured model has a version, and from then on until
// Close. So a bad model in a later config does not take the others out of service.
func (m *Manager) Ready() error {
	if err := m.unmade(); err != nil {
		return err
	}
	if m.ctx.Err() != nil {
		return errClosed()
	}
	if m.ready.Load() {
		return nil
	}
	models := *m.models.Load()
	if len(models) == 0 {
		return wire.Errorf(tf.Unavailable, "no model is configured")
	}
	for name, model := range models {
		if len(model.loaded()) == 0 {
			return wire.Errorf(tf.Unavailable, "model %q has no version yet", name)
		}
	}
	m.ready.Store(true)
	return nil
}

// Close refuses new requests, waits for those that are running, and frees all models.
func (m *Manager) Close() error {
	if err := m.unmade(); err != nil {
		return err
	}
	m.stop()
	m.configuring.Lock()
	defer m.configuring.Unlock()
	for _, model := range *m.models.Swap(&map[string]*model{}) {
		model.close()
	}
	m.pollers.Wait()
	if m.options.Metrics != nil {
		m.options.Metrics.Unregister(m.metrics)
		m.options.Metrics = nil
	}
	return nil
}
