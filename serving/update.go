package serving

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// loader is the part of a model that only loading touches.
type loader struct {
	updating       sync.Mutex
	config         ModelConfig
	tenant         *runtime.Tenant // gives the versions threads that other models cannot take; nil before the first load
	generation     int             // counts changes of the config's folder
	highestVersion int64           // of all the numbers met
	failures       map[int64]loadFailure
	folderProblem  string // with the folder, as last logged
	folderFailed   bool   // whether that was an error
}

// loadFailure remembers a load that failed, to spare trying the same files at every poll.
type loadFailure struct {
	err         error
	fingerprint string
	at          time.Time
}

func (m *model) poll() {
	ticker := time.NewTicker(m.manager.options.PollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = m.refresh(m.ctx) // It logs what fails.
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *model) configure(ctx context.Context, config ModelConfig) error {
	m.updating.Lock()
	defer m.updating.Unlock()
	config.Labels, config.Policy.Specific = maps.Clone(config.Labels), slices.Clone(config.Policy.Specific)
	moved := !config.sameSource(m.config)
	if moved {
		m.generation++
	}
	if moved || !slices.Equal(config.Policy.Specific, m.config.Policy.Specific) {
		clear(m.failures)
	}
	m.config = config
	return m.update(ctx)
}

func (m *model) refresh(ctx context.Context) error {
	m.updating.Lock()
	defer m.updating.Unlock()
	return m.update(ctx)
}

// update serves the best versions that the policy allows. If none works, what is
// loaded stays.
func (m *model) update(ctx context.Context) error {
	if m.ctx.Err() != nil {
		return nil
	}
	loaded := m.loaded()
	folders, err := m.folders(ctx)
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(folders)), maps.Keys(loaded))
	slices.Sort(numbers)
	m.logFolderProblem(err, len(folders))
	maps.DeleteFunc(m.failures, func(number int64, _ loadFailure) bool { return folders[number].fsys == nil })

	errs, keep := []error{err}, map[int64]*Version{}
	for _, number := range slices.Backward(slices.Compact(numbers)) {
		m.highestVersion = max(m.highestVersion, number)
		if !m.wants(number, keep) {
			continue
		}
		v, onlyFailures := loaded[number], len(errs) > 1 && len(keep) == 0
		f, present := folders[number]
		if present && (v == nil || v.outdated(m.generation) || f.stored.completes(v.folder.stored)) {
			fresh, err := m.loadUnlessFailed(ctx, number, f)
			if err == nil {
				v = fresh
			} else {
				errs = append(errs, err)
			}
		}
		if v != nil && (present || v.published && v.generation == m.generation || onlyFailures) {
			keep[number] = v
		}
	}
	for _, number := range m.config.Policy.Specific {
		if _, present := folders[number]; !present && keep[number] == nil {
			errs = append(errs, wire.Errorf(tf.NotFound, "there is no version %d", number))
		}
	}
	if len(keep) == 0 || len(folders) == 0 && m.folderProblem != "" || len(m.config.Policy.Specific) > 0 && len(errs) > 1 {
		maps.Copy(loaded, keep)
		keep = loaded
	}
	m.serve(keep)
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("model %q: %w", m.name, err)
	}
	return nil
}

// logFolderProblem logs an unreadable or empty folder, once.
func (m *model) logFolderProblem(err error, found int) {
	folderProblem := ""
	if err != nil {
		folderProblem = err.Error()
	} else if found == 0 && (m.config.Path != "" || m.config.FS != nil) {
		folderProblem = "it holds neither a model nor numbered folders"
	}
	again := folderProblem == m.folderProblem || m.folderFailed && err != nil && m.config.isIn(m.manager.options.Store) // A store's errors name each request.
	if m.folderFailed = err != nil; folderProblem != "" && !again {
		m.log.Warn("no versions in the model's folder", "folder", m.config.Path, "error", folderProblem)
	}
	m.folderProblem = folderProblem
}

func (m *model) loadUnlessFailed(ctx context.Context, number int64, f folder) (*Version, error) {
	fingerprint := f.fingerprint()
	if last, ok := m.failures[number]; ok && last.fingerprint == fingerprint && time.Since(last.at) < m.manager.options.RetryInterval {
		return nil, last.err
	}
	v, err := m.load(ctx, number, f, fingerprint)
	passing := f.stored != nil && wire.Code(err) == tf.Unavailable
	if delete(m.failures, number); err != nil && ctx.Err() == nil && !passing {
		m.failures[number] = loadFailure{err, fingerprint, time.Now()}
	}
	return v, err
}

// load returns a version that is ready to be served, or reports why there is none.
func (m *model) load(ctx context.Context, number int64, f folder, fingerprint string) (*Version, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	m.setStatus(number, Loading, nil)
	v := &Version{model: m, number: number, label: [1]string{fmt.Sprint(number)}, folder: f, fingerprint: fingerprint, generation: m.generation}
	err := v.open(ctx)
	err = v.folder.explain(err)
	if f.fingerprint() != fingerprint {
		err = wire.Errorf(tf.Unavailable, "its files changed while it was loading")
	}
	m.manager.metrics.countLoad(m.name, err)
	if err != nil {
		v.close()
		m.setStatus(number, Ended, err)
		m.log.Error("a version failed to load", "version", number, "error", err)
		return nil, fmt.Errorf("version %d: %w", number, err)
	}
	return v, nil
}

// publish serves a version that is not in the model's folder. Once that has succeeded, the version calls removeFiles when it ends.
func (m *model) publish(ctx context.Context, f folder, removeFiles func()) (int64, error) {
	m.updating.Lock()
	defer m.updating.Unlock()
	number := m.highestVersion + 1
	switch {
	case m.ctx.Err() != nil:
		return 0, wire.Errorf(tf.Unavailable, "it is no longer served")
	case number < 0 || !m.config.Policy.allows(number):
		return 0, wire.Errorf(tf.FailedPrecondition, "its policy would not serve version %d", number)
	}
	v, err := m.load(ctx, number, f, f.fingerprint())
	if err != nil {
		return 0, err
	}
	v.published, v.removeFiles, m.highestVersion = true, removeFiles, number
	v.folder.live = nil // It would keep the trained model from the collector.
	loaded, keep := m.loaded(), map[int64]*Version{number: v}
	for _, lower := range slices.Backward(slices.Sorted(maps.Keys(loaded))) {
		if m.wants(lower, keep) {
			keep[lower] = loaded[lower]
		}
	}
	m.serve(keep)
	return number, nil
}
