package serve

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/tfgopher/tfgopher/serving"
)

// parseFile reads one of TensorFlow Serving's config files, and names it in any error.
func parseFile[T any](path string, parse func(text []byte) (T, error)) (config T, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return config, err
	}
	if config, err = parse(text); err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func (s *Settings) readModels() ([]serving.ModelConfig, error) {
	if s.configFile == "" {
		return []serving.ModelConfig{{Name: s.name, Path: s.basePath}}, nil
	}
	return parseFile(s.configFile, serving.ParseConfig)
}

func readBatching(path string, log *slog.Logger) (*serving.Batching, error) {
	parse := func(text []byte) (*serving.Batching, error) {
		batching, ignored, err := serving.ParseBatchingParameters(text)
		if len(ignored) > 0 {
			log.Info("requests are never padded or split, so some batching parameters have no effect", "file", path, "parameters", ignored)
		}
		return batching, err
	}
	if path == "" {
		return parse(nil)
	}
	return parseFile(path, parse)
}

// readMetricsPath returns where the metrics are served, or "" for nowhere.
func readMetricsPath(path string) (string, error) {
	if path == "" {
		return "/metrics", nil
	}
	return parseFile(path, serving.ParseMonitoringConfig)
}
