package bucket_test

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/mockbucket"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/bucket"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func serve(t *testing.T, url string, log *strings.Builder) *serving.Manager {
	options := serving.Options{Store: new(bucket.Store), Logger: slog.New(slog.NewTextHandler(log, nil))}
	return servingtest.NewManager(t, options, serving.ModelConfig{Name: "m", Path: url})
}

func wantFactor(t *testing.T, m *serving.Manager, want float32) {
	t.Helper()
	outputs, err := m.Predict(t.Context(), serving.Target{Model: "m"}, "", tf.Named{"x": tf.FromSlice([]float32{1})})
	check(t, err)
	defer host.Close(outputs)
	if got, err := tf.Values[float32](outputs["y"]); err != nil || got[0] != want {
		t.Fatalf("the model multiplies by %v, %v; want %v", got, err, want)
	}
}

func TestVersionsAreSwappedAndOutlastAnOutage(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		var log strings.Builder
		m := serve(t, url+"m/", &log)
		expect.Error(t, m.Ready(), "no version")
		for _, version := range []struct {
			key    string
			factor float32
		}{{"m/9", 9}, {"m/10", 10}, {"m/11.tmp", 10}, {"m2/12", 10}} {
			check(t, bucket.Upload(t.Context(), url+version.key, servingtest.Scale(version.factor, 1)))
			check(t, m.Refresh(t.Context()))
			wantFactor(t, m, version.factor)
		}
		if len(copies()) != 1 || !strings.Contains(log.String(), "version=10 from="+url+"m/10\n") {
			t.Errorf("the copies are %q, and the log is %s", copies(), &log)
		}

		b.Fail(true)
		for range 2 {
			wantCode(t, m.Refresh(t.Context()), tf.Unavailable, url+"m")
			wantFactor(t, m, 10)
		}
		if got := strings.Count(log.String(), "listing "); got != 1 {
			t.Errorf("the outage is logged %d times", got)
		}
		b.Fail(false)

		// The lower version takes over only once it can be read, and that is tried again at once.
		b.Delete("m/10/")
		b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if mockbucket.Reads(r, ".index") {
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, r)
		})
		wantCode(t, m.Refresh(t.Context()), tf.Unavailable, url+"m/9")
		wantFactor(t, m, 10)
		b.Intercept(nil)
		check(t, m.Refresh(t.Context()))
		wantFactor(t, m, 9)

		check(t, bucket.Upload(t.Context(), url+"m/9", servingtest.Scale(90, 1)))
		check(t, m.Refresh(t.Context()))
		wantFactor(t, m, 9)
		wantFactor(t, serve(t, url+"m/9", &log), 90)
		b.Delete("")
		check(t, m.Refresh(t.Context()))
		wantFactor(t, m, 9)
	})
}

// exportWithEveryPart multiplies by a variable, and has an asset and an attachment.
func exportWithEveryPart(t *testing.T, factor float32) files {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "one.txt"), []byte("1"), 0o600))
	asset, err := saving.NewAsset(filepath.Join(dir, "one.txt"))
	check(t, err)
	w, err := tf.NewVariable(tf.Scalar(factor), tf.VariableOptions{})
	check(t, err)
	scale := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(w.Read(s)).Mul(op.StringToNumber(op.ReadFile(asset.Path(s))))}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}}})
	defer scale.Close()
	check(t, saving.Export(t.Context(), filepath.Join(dir, "model"), saving.Module{
		Signatures:  map[string]saving.Endpoint{saving.DefaultSignature: {Function: scale, Outputs: []string{"y"}}},
		Attachments: map[string][]byte{"schema": {1}},
	}))
	return mockbucket.Files(t, filepath.Join(dir, "model"))
}

func TestNoPartOfAVersionIsServed(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		check(t, bucket.Upload(t.Context(), url+"m/1", servingtest.Scale(1, 1)))
		var log strings.Builder
		m, parts := serve(t, url+"m", &log), exportWithEveryPart(t, 2)
		names := slices.Sorted(maps.Keys(parts))
		// Any order of upload passes through some of these subsets, and the last is the whole.
		for subset := 1; subset < 1<<len(names); subset++ {
			wantFactor(t, m, 1)
			b.Delete("m/2/")
			for i, name := range names {
				if subset>>i&1 == 1 {
					b.Put("m/2/"+name, parts[name])
				}
			}
			if err := m.Refresh(t.Context()); err != nil && (strings.Contains(err.Error(), os.TempDir()) || !strings.Contains(err.Error(), url+"m/2")) {
				t.Errorf("the error does not speak of the bucket: %v", err)
			}
		}
		wantFactor(t, m, 2)

		// Nothing tells that a warm-up file is missing, so its arrival has the version loaded again.
		b.Put("m/2/assets.extra/tf_serving_warmup_requests", nil)
		check(t, m.Refresh(t.Context()))
		check(t, m.Refresh(t.Context()))
		if wantFactor(t, m, 2); strings.Count(log.String(), `"serving a version" model=m version=2`) != 2 || len(copies()) != 1 {
			t.Errorf("the copies are %q, and the log is %s", copies(), &log)
		}
	})
}

func TestAVersionThatIsOverwrittenDuringItsDownloadIsNotMixed(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		check(t, bucket.Upload(t.Context(), url+"m/1", servingtest.Scale(1, 1)))
		m, second := serve(t, url+"m", new(strings.Builder)), exportWithEveryPart(t, 3)
		check(t, bucket.Upload(t.Context(), url+"m/2", writing(exportWithEveryPart(t, 2))))
		b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if next.ServeHTTP(w, r); mockbucket.Reads(r, "saved_model.pb") {
				for name, content := range second {
					b.Put("m/2/"+name, content)
				}
			}
		})
		wantCode(t, m.Refresh(t.Context()), tf.Unavailable, "still being written")
		wantFactor(t, m, 1)
		b.Intercept(nil)
		check(t, m.Refresh(t.Context()))
		wantFactor(t, m, 3)
	})
}

func TestCloseDoesNotWaitForASilentBucket(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		m, asked := serve(t, url+"m", new(strings.Builder)), make(chan bool, 10)
		b.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { asked <- true; <-r.Context().Done() })
		refreshed := make(chan error)
		go func() { refreshed <- m.Refresh(context.Background()) }()
		<-asked
		check(t, m.Close())
		wantCode(t, <-refreshed, tf.Canceled)
	})
}

func TestAURLIsNeverTakenForALocalPath(t *testing.T) {
	t.Chdir(t.TempDir())
	expect.Error(t, servingtest.Scale(1, 1)(t.Context(), "s3://models/m"), "bucket.Upload")
	expect.Error(t, expect.ErrorOf(saving.Load(t.Context(), "gs://models/m")), "bucket.Download")
	if made, _ := os.ReadDir("."); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}
