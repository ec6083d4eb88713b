package serving

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	_ "google.golang.org/protobuf/types/known/wrapperspb" // The schema imports it.

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// ParseBatchingParameters reads what TensorFlow Serving takes as --batching_parameters_file.
// As there, a batch has up to 1,000 rows unless the text says otherwise. Requests are never
// padded or split here, so ignored names the parameters for that which the text sets.
func ParseBatchingParameters(text []byte) (batching *Batching, ignored []string, err error) {
	var file struct {
		MaxBatchSize, MaxExecutionBatchSize, BatchTimeoutMicros, MaxEnqueuedBatches, NumBatchThreads int

		AllowedBatchSizes                                  []int
		PadVariableLengthInputs, EnableLargeBatchSplitting bool
	}
	if err := parseMessage(text, "BatchingParameters", &file); err != nil {
		return nil, nil, err
	}
	if len(file.AllowedBatchSizes) > 0 {
		ignored = append(ignored, "allowed_batch_sizes")
	}
	if file.PadVariableLengthInputs {
		ignored = append(ignored, "pad_variable_length_inputs")
	}
	if file.EnableLargeBatchSplitting {
		ignored = append(ignored, "enable_large_batch_splitting")
	}
	return &Batching{
		MaxSize:  cmp.Or(file.MaxExecutionBatchSize, file.MaxBatchSize, 1000),
		Delay:    time.Duration(file.BatchTimeoutMicros) * time.Microsecond,
		MaxQueue: file.MaxEnqueuedBatches,
		Workers:  file.NumBatchThreads,
	}, ignored, nil
}

// ParseSSLConfig reads what TensorFlow Serving takes as --ssl_config_file. The result
// suits an http.Server, or gRPC's credentials.NewTLS.
func ParseSSLConfig(text []byte) (*tls.Config, error) {
	var file struct {
		ServerKey, ServerCert, CustomCA string
		ClientVerify                    bool
	}
	if err := parseMessage(text, "SSLConfig", &file); err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair([]byte(file.ServerCert), []byte(file.ServerKey))
	if err != nil {
		return nil, wire.Errorf(tf.InvalidArgument, "server_cert and server_key must hold PEM text, not paths: %v", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if file.ClientVerify {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM([]byte(file.CustomCA)) {
			return nil, wire.Errorf(tf.InvalidArgument, "client_verify needs a PEM certificate in custom_ca")
		}
	}
	return config, nil
}

// ParseMonitoringConfig reads what TensorFlow Serving takes as --monitoring_config_file,
// and returns the URL path at which to serve Prometheus metrics, or "" if they are off.
func ParseMonitoringConfig(text []byte) (metricsPath string, err error) {
	var file struct {
		PrometheusConfig struct {
			Enable bool
			Path   string
		}
	}
	if err := parseMessage(text, "MonitoringConfig", &file); err != nil || !file.PrometheusConfig.Enable {
		return "", err
	}
	return cmp.Or(file.PrometheusConfig.Path, "/monitoring/prometheus/metrics"), nil
}

//go:embed config_files.txtpb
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

// parseMessage fills a struct, whose fields have the message's names, from protobuf text.
func parseMessage(text []byte, name protoreflect.Name, into any) error {
	schema, err := loadSchema()
	if err != nil {
		return err
	}
	message := dynamicpb.NewMessage(schema.Messages().ByName(name))
	if err := prototext.Unmarshal(text, message); err != nil {
		return wire.Errorf(tf.InvalidArgument, "not a %s in protobuf text: %v", name, err)
	}
	if text, err = protojson.Marshal(message); err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
