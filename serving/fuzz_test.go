package serving_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

// FuzzRequest gives its bytes to all that a client can reach: REST, the messages of gRPC, and the
// model config. Whatever is refused must be blamed on the request.
func FuzzRequest(f *testing.F) {
	const limit = 1 << 12
	m := newManager(f, serving.Options{Limits: serving.Limits{BodyBytes: limit, TensorBytes: limit}},
		serving.ModelConfig{Name: "m", Path: filepath.Join(reference.Model(f, "half_plus_two_tf1"), "model"), Labels: map[string]int64{"a": 1}})
	for path, body := range map[string]string{
		"m:predict":            `{"instances": [1, 2.5e0]}`,
		"m/versions/1:regress": `{"signature_name": "regress_x_to_y", "context": {"c": {"b64": "YQ=="}}, "examples": [{"x": [1.5]}]}`,
		"m/labels/a:classify":  `{"signature_name": "classify_x_to_y", "examples": [{"x": 1.0}]}`,
		"m/metadata":           "",
		"m":                    `model_config_list { config { name: "m" base_path: "/m" model_version_policy { specific { versions: 1 } } version_labels { key: "a" value: 1 } } }`,
	} {
		f.Add(path, []byte(body))
	}
	for _, tensor := range []string{
		`dtype: DT_FLOAT float_val: 1`, `dtype: DT_FLOAT tensor_content: "12345678"`, `dtype: DT_STRING string_val: "a"`,
		`dtype: DT_STRING tensor_content: "\001\000a"`, `dtype: DT_HALF half_val: [1, 2]`, `dtype: DT_COMPLEX64 scomplex_val: [1, 2]`, `dtype: DT_BOOL tensor_content: "\001\000"`,
	} {
		var request servingpb.PredictRequest
		check(f, prototext.Unmarshal([]byte(`output_filter: "y" inputs { key: "x" value { tensor_shape { dim { size: 2 } dim { size: 1 } } `+tensor+` } }`), &request))
		f.Add("", marshal(f, &request))
	}
	var tasks servingpb.MultiInferenceRequest
	check(f, prototext.Unmarshal([]byte(`tasks { model_spec { signature_name: "classify_x_to_y" } method_name: "tensorflow/serving/classify" }
		tasks { model_spec { signature_name: "regress_x_to_y" } method_name: "tensorflow/serving/regress" }
		input { example_list { examples { features { feature { key: "x" value { float_list { value: 1 } } } } } } }`), &tasks))
	f.Add("", marshal(f, &tasks))
	standard := strings.NewReplacer("Infinity", "1", "NaN", "1")
	f.Fuzz(func(t *testing.T, path string, body []byte) {
		method := http.MethodGet
		if strings.Contains(path, ":") {
			method = http.MethodPost
		}
		if request, err := http.NewRequest(method, "/v1/models/"+path, bytes.NewReader(body)); err == nil {
			answer := send(m, request)
			if answer.Code >= 500 || !json.Valid([]byte(standard.Replace(answer.Body.String()))) {
				t.Errorf("REST gives %d %s", answer.Code, answer.Body)
			}
		}
		blamesRequest := func(_ any, err error) {
			if code := wire.Code(err); err != nil && code != tf.InvalidArgument && code != tf.FailedPrecondition && code != tf.Unimplemented {
				t.Errorf("the code is %v: %v", code, err)
			}
		}
		blamesRequest(serving.ParseConfig(body))
		check(t, m.Use(t.Context(), latest, func(ctx context.Context, v *serving.Version) error {
			call := wire.Call{Version: v, TensorBytes: limit}
			if request := new(servingpb.PredictRequest); proto.Unmarshal(body, request) == nil {
				blamesRequest(call.Predict(ctx, request))
			}
			if request := new(servingpb.MultiInferenceRequest); proto.Unmarshal(body, request) == nil {
				blamesRequest(call.MultiInference(ctx, request))
			}
			return nil
		}))
	})
}

func marshal(t testing.TB, message proto.Message) []byte {
	data, err := proto.Marshal(message)
	check(t, err)
	return data
}
