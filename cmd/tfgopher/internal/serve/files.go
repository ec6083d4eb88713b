package serve

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	_ "google.golang.org/protobuf/types/known/wrapperspb" // The schema imports it.

	"github.com/tfgopher/tfgopher/serving"
)

//go:embed schema.txtpb
var schemaText []byte

func loadSchema() (protoreflect.FileDescriptor, error) {
	var schema descriptorpb.FileDescriptorProto
	if err := prototext.Unmarshal(schemaText, &schema); err != nil {
		return nil, err
	}
	for _, message := range schema.MessageType {
		for i, field := range message.Field {
			field.Number = new(int32(i + 1))
		}
	}
	return protodesc.NewFile(&schema, protoregistry.GlobalFiles)
}

// readMessage fills a struct, whose fields have the message's names, from a file of
// protobuf text.
func readMessage(path string, name protoreflect.Name, into any) error {
	schema, err := loadSchema()
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	message := dynamicpb.NewMessage(schema.Messages().ByName(name))
	if err := prototext.Unmarshal(text, message); err != nil {
		return fmt.Errorf("%s is not a %s in protobuf text: %w", path, name, err)
	}
	if text, err = protojson.Marshal(message); err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func readBatching(path string, log *slog.Logger) (*serving.Batching, error) {
	var file struct {
		MaxBatchSize, MaxExecutionBatchSize, BatchTimeoutMicros, MaxEnqueuedBatches, NumBatchThreads int

		AllowedBatchSizes                                  []int
		PadVariableLengthInputs, EnableLargeBatchSplitting bool
	}
	if path != "" {
		if err := readMessage(path, "BatchingParameters", &file); err != nil {
			return nil, err
		}
	}
	if len(file.AllowedBatchSizes) > 0 || file.PadVariableLengthInputs || file.EnableLargeBatchSplitting {
		log.Info("requests are never padded or split, so those batching parameters have no effect", "file", path)
	}
	const tensorFlowServingsSize = 1000
	return &serving.Batching{
		MaxSize:  cmp.Or(file.MaxExecutionBatchSize, file.MaxBatchSize, tensorFlowServingsSize),
		Delay:    time.Duration(file.BatchTimeoutMicros) * time.Microsecond,
		MaxQueue: file.MaxEnqueuedBatches,
		Workers:  file.NumBatchThreads,
	}, nil
}

func readTLS(path string) (*tls.Config, error) {
	var file struct {
		ServerKey, ServerCert, CustomCA string
		ClientVerify                    bool
	}
	if err := readMessage(path, "SSLConfig", &file); err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair([]byte(file.ServerCert), []byte(file.ServerKey))
	if err != nil {
		return nil, fmt.Errorf("%s: server_cert and server_key must hold PEM text, not paths: %w", path, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if file.ClientVerify {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM([]byte(file.CustomCA)) {
			return nil, fmt.Errorf("%s: client_verify needs a PEM certificate in custom_ca", path)
		}
	}
	return config, nil
}

// readMetricsPath returns where the metrics are served, or "" for nowhere.
func readMetricsPath(path string) (string, error) {
	if path == "" {
		return "/metrics", nil
	}
	var file struct {
		PrometheusConfig struct {
			Enable bool
			Path   string
		}
	}
	if err := readMessage(path, "MonitoringConfig", &file); err != nil || !file.PrometheusConfig.Enable {
		return "", err
	}
	return cmp.Or(file.PrometheusConfig.Path, "/monitoring/prometheus/metrics"), nil
}

func (s *Settings) readModels() ([]serving.ModelConfig, error) {
	if s.configFile == "" {
		return []serving.ModelConfig{{Name: s.name, Path: s.basePath}}, nil
	}
	text, err := os.ReadFile(s.configFile)
	if err != nil {
		return nil, err
	}
	models, err := serving.ParseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.configFile, err)
	}
	return models, nil
}
