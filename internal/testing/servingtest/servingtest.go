// Package servingtest has the small models and the client that serving's tests share.
package servingtest

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

// Check ends the test if there is an error.
var Check = expect.NoError

// Body computes the output "y" from the input "x".
type Body func(s *tf.Scope, x *tf.Tensor) *tf.Tensor

// Export writes a model with these signatures, each from "x" to "y".
func Export(ctx context.Context, dir string, dtype tf.DType, shape tf.Shape, bodies map[string]Body) error {
	signatures := map[string]saving.Endpoint{}
	for key, body := range bodies {
		f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{body(s, in[0])}, nil
		}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: dtype, Shape: shape}}})
		defer f.Close()
		signatures[key] = saving.Endpoint{Function: f, Outputs: []string{"y"}}
	}
	return saving.Export(ctx, dir, saving.Module{Signatures: signatures})
}

// Scale exports a model that multiplies a vector by k. Its variable has size elements.
func Scale(k float32, size int) func(context.Context, string) error {
	return func(ctx context.Context, dir string) error {
		values := make([]float32, size)
		values[0] = k
		initial := tf.FromSlice(values)
		defer initial.Close()
		w, err := tf.NewVariable(initial, tf.VariableOptions{Name: "w"})
		if err != nil {
			return err
		}
		defer w.Close()
		return Export(ctx, dir, tf.Float32, tf.Shape{tf.Unknown}, map[string]Body{
			saving.DefaultSignature: func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(w.Read(s).Slice(tf.At(0))) },
		})
	}
}

// NewManager returns a quiet manager that lasts as long as the test. Unless the options
// say otherwise, it searches folders only when asked.
func NewManager(t testing.TB, options serving.Options, models ...serving.ModelConfig) *serving.Manager {
	t.Helper()
	options.Logger, options.PollInterval = cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), cmp.Or(options.PollInterval, -1)
	m, err := serving.NewManager(options)
	Check(t, err)
	t.Cleanup(func() { Check(t, m.Close()) })
	Check(t, m.Configure(t.Context(), models...))
	return m
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Send posts a body, or with none gets the URL. If no answer comes, the status is
// zero and the text is the error's.
func Send(url, body string) (status int, text string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, strings.TrimSpace(string(data))
}
