package process

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

func requestBreaches(t *testing.T) []breach {
	dir := t.TempDir() + "/m"
	succeed(t, servingtest.Export(t.Context(), dir, tf.Float64, tf.Shape{tf.Unknown, tf.Unknown}, map[string]servingtest.Body{
		"serving_default": func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Neg() },
		"wide":            func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Reshape(-1, 1).Tile(1, 1<<25) },
	}))
	manager, err := serve(t, serving.Options{Batching: &serving.Batching{Delay: time.Hour}}, dir)
	succeed(t, err)
	target := serving.Target{Model: "m"}
	postTo := func(m *serving.Manager, body io.Reader, encoding string) error {
		request, response := httptest.NewRequest("POST", "/v1/models/m:predict", body), httptest.NewRecorder()
		request.Header.Set("Content-Encoding", encoding)
		serving.NewHandler(m).ServeHTTP(response, request)
		return errors.New(strings.TrimSpace(response.Body.String()))
	}
	post := func(body io.Reader, encoding string) error { return postTo(manager, body, encoding) }
	var spaces bytes.Buffer
	zipper := gzip.NewWriter(&spaces)
	succeed(t, expect.ErrorOf(zipper.Write(bytes.Repeat([]byte(" "), 1<<20))))
	succeed(t, zipper.Close())
	words := t.TempDir() + "/words"
	succeed(t, servingtest.Export(t.Context(), words, tf.String, tf.Shape{tf.Unknown}, map[string]servingtest.Body{
		"serving_default": func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x },
	}))
	texts, err := serve(t, serving.Options{}, words)
	succeed(t, err)
	letters := `{"instances": [` + strings.Repeat(`"a",`, 256<<20/(1+tensorjson.StringOverhead)) + `"a"]}`
	overfull, _ := modelWithWarmup(t, 1001)
	return []breach{
		{"A REST request's body, after decompression; a gRPC request to `tfgopher serve` | 64 MiB", "67108864", func() error {
			return post(bytes.NewReader(bytes.Repeat(spaces.Bytes(), 4096)), "gzip")
		}},
		{"A served request's decoded tensors | 256 MiB", "268435456", func() error { return postTo(texts, strings.NewReader(letters), "") }},
		{"A served answer's tensors. A class in an answer to classify counts 80 bytes | 256 MiB", "268435456", func() error {
			return post(strings.NewReader(`{"signature_name": "wide", "inputs": [[1, 2]]}`), "")
		}},
		{"Nesting in a JSON request | 64 levels", "64", func() error {
			return post(strings.NewReader(`{"instances": `+strings.Repeat("[", 1<<20)), "")
		}},
		{"An error message to a client; it is then cut | 4,000 bytes", "4013 bytes", func() error {
			answer := post(strings.NewReader(`{"signature_name": "`+strings.Repeat("a", 1<<20)+`", "inputs": 1}`), "")
			return fmt.Errorf("%d bytes", len(strings.ReplaceAll(answer.Error(), `\"`, `"`))+1)
		}},
		{"Requests to one served model at once | 1,024", "1024", func() error {
			return firstRefusal(t, 1025, func(ctx context.Context, _ int) error {
				return manager.Use(ctx, target, func(ctx context.Context, _ *serving.Version) error {
					<-ctx.Done()
					return nil
				})
			})
		}},
		{"Batches waiting for one signature | 64", "64", func() error {
			return firstRefusal(t, 65, func(ctx context.Context, i int) error {
				return expect.ErrorOf(manager.Predict(ctx, target, "", tf.Named{"x": tf.Ones(tf.Float64, 1, i+1)}))
			})
		}},
		{"Warm-up requests of a version | 1,000", "1000", func() error { return expect.ErrorOf(serve(t, serving.Options{}, overfull)) }},
	}
}

// firstRefusal makes calls at once, and cancels the others when one returns.
func firstRefusal(t *testing.T, calls int, call func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var wg sync.WaitGroup
	for i := range calls {
		wg.Go(func() { cancel(call(ctx, i)) })
	}
	wg.Wait()
	return context.Cause(ctx)
}
