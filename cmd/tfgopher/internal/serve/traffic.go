package serve

import (
	"context"
	"log/slog"
	"slices"

	"github.com/tfgopher/tfgopher/internal/filewatch"
	"github.com/tfgopher/tfgopher/serving"
)

// watchTraffic applies the traffic file until ctx ends. It leaves loading to followConfig, so
// that a slow load never holds up the change that would undo it.
func (s *Settings) watchTraffic(ctx context.Context, m *serving.Manager, log *slog.Logger) error {
	if s.trafficFile == "" {
		return nil
	}
	s.trafficChanged = make(chan struct{}, 1)
	return filewatch.Watch(ctx, log, func(texts [][]byte) error {
		traffic, err := serving.ParseTraffic(texts[0])
		if err == nil {
			err = m.SetTraffic(traffic)
		}
		if err == nil && s.traffic.Swap(&traffic) != nil {
			select {
			case s.trafficChanged <- struct{}{}:
			default:
			}
		}
		return err
	}, s.trafficFile)
}

// logStrayTraffic points out a name that may be mistyped, which would leave its model to the newest version.
func (s *Settings) logStrayTraffic(models []serving.ModelConfig, log *slog.Logger) {
	if s.trafficFile == "" {
		return
	}
	for name := range *s.traffic.Load() {
		if !slices.ContainsFunc(models, func(model serving.ModelConfig) bool { return model.Name == name }) {
			log.Warn("the traffic file names a model that is not served", "file", s.trafficFile, "model", name)
		}
	}
}
