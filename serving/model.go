package serving

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/lograte"
	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/logfiles"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// model routes requests to the versions of one name.
type model struct {
	manager  *Manager
	name     string
	log      *slog.Logger
	ctx      context.Context // ends when the model is removed
	stop     context.CancelFunc
	requests atomic.Int64

	boundedLog       *slog.Logger // for what may happen at every request
	shadows, logging backlog
	logFiles         *logfiles.Writer // only logging's jobs use it

	loader

	mu       sync.RWMutex // held only briefly
	versions map[int64]*Version
	split    *split // of the requests that name no version
	labels   map[string]int64
	statuses map[int64]VersionStatus
}

func newModel(manager *Manager, name string) *model {
	m := &model{
		manager:  manager,
		name:     name,
		log:      manager.options.Logger.With("model", name),
		loader:   loader{failures: map[int64]loadFailure{}},
		versions: map[int64]*Version{},
		split:    new(split),
		statuses: map[int64]VersionStatus{},
	}
	m.boundedLog, m.logFiles = lograte.Bound(m.log), manager.options.RequestLog.writer(name)
	m.ctx, m.stop = context.WithCancel(manager.ctx)
	return m
}

// acquire returns a version, on whose inFlight the caller must call Done.
func (m *model) acquire(target Target) (*Version, error) {
	version, _, err := m.acquireFor(target, nil)
	return version, err
}

// acquireFor is acquire for a request, which may be nil. It also returns the versions that get a copy.
func (m *model) acquireFor(target Target, request *door.Request) (version *Version, shadows []int64, err error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	number, err := m.resolve(target)
	if err != nil {
		return nil, nil, err
	}
	if number != nil {
		version = m.versions[*number]
	} else {
		version = m.split.choose(m.name, request.Header(m.split.header))
		shadows = m.split.chooseShadows(version)
	}
	switch {
	case version != nil:
		version.inFlight.Add(1)
		return version, shadows, nil
	case m.manager.ctx.Err() != nil:
		return nil, nil, errClosed()
	case number == nil:
		return nil, nil, wire.Errorf(tf.NotFound, "Servable not found for request: model %q has no version yet", m.name)
	}
	return nil, nil, wire.Errorf(tf.NotFound, "Servable not found for request: model %q serves versions %v, not %d",
		m.name, slices.Sorted(maps.Keys(m.versions)), *number)
}

// resolve returns the number that a target asks for, if any. The caller holds mu.
func (m *model) resolve(target Target) (*int64, error) {
	if target.Label == "" {
		return target.Version, nil
	}
	if target.Version != nil {
		return nil, wire.Errorf(tf.InvalidArgument, "the request has both a version and a label")
	}
	number, ok := m.labels[target.Label]
	if !ok {
		return nil, wire.Errorf(tf.InvalidArgument, "Unrecognized servable version label: %.100q; model %q has %q",
			target.Label, m.name, slices.Sorted(maps.Keys(m.labels)))
	}
	return &number, nil
}

func (m *model) loaded() map[int64]*Version {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return maps.Clone(m.versions)
}

// serve routes requests to exactly these versions, and frees the others once they
// are idle. The caller holds updating.
func (m *model) serve(versions map[int64]*Version) {
	m.mu.Lock()
	former := m.versions
	m.versions = maps.Clone(versions)
	for number := range versions {
		m.statuses[number] = VersionStatus{Version: number, State: Available}
	}
	labels := maps.Clone(m.config.Labels)
	for label, number := range labels {
		if before, ok := m.labels[label]; ok && versions[number] == nil && versions[before] != nil {
			labels[label] = before
		}
	}
	m.labels = labels
	m.steer()
	m.mu.Unlock()

	for number, v := range versions {
		if former[number] != v {
			m.log.Info("serving a version", "version", number, "from", v.folder.name())
		}
	}
	for number, v := range former {
		if versions[number] != v {
			m.setStatus(number, Unloading, nil)
			if v.close(); versions[number] == nil {
				m.manager.metrics.forgetVersion(v)
			}
			m.setStatus(number, Ended, nil)
			m.log.Info("unloaded a version", "version", number)
		}
	}
}

func (m *model) close() {
	m.stop()
	m.updating.Lock()
	defer m.updating.Unlock()
	m.serve(nil)
	m.shadows.worker.Wait()
	m.logging.worker.Wait()
	if err := m.logFiles.Close(); err != nil {
		m.log.Error("writing the request log", "error", err)
	}
	m.tenant.Close()
	m.manager.metrics.forget(m.name)
}
