package callbacks_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

type logs = map[string]float64

// recorder is a model that notes where it is asked to save.
type recorder struct {
	w     *tf.Variable
	saved []string
}

func (r *recorder) Variables() []*tf.Variable { return []*tf.Variable{r.w} }

func (r *recorder) Save(_ context.Context, path string) error {
	r.saved = append(r.saved, "model "+path)
	return nil
}

func (r *recorder) SaveWeights(_ context.Context, path string) error {
	r.saved = append(r.saved, "weights "+path)
	return nil
}

var check = expect.NoError

func newRun(t *testing.T, size int) (*callbacks.Run, *recorder) {
	w, err := tf.NewVariable(tf.Zeros(tf.Float32, size), tf.VariableOptions{Name: "w"})
	check(t, err)
	model, optimizer := &recorder{w: w}, &optimizers.SGD{LearningRate: 1}
	check(t, optimizers.Build(optimizer, model.Variables()))
	return &callbacks.Run{Model: model, Optimizer: optimizer, State: append(model.Variables(), optimizers.Variables(optimizer)...)}, model
}

// play stands for Fit. Each epoch has the given logs and one step, which adds 1 to the weight.
func play(t *testing.T, run *callbacks.Run, epochs []logs, list ...callbacks.Callback) error {
	ctx := t.Context()
	hooks, err := callbacks.List(list).Start(ctx, run)
	if err != nil {
		return err
	}
	for err = hooks.Begin(ctx, run); err == nil && run.Epoch < len(epochs) && !run.Stopped(); run.Epoch++ {
		run.Step, run.Logs = 0, epochs[run.Epoch]
		err = errors.Join(hooks.EpochBegin(ctx, run), run.State[0].AssignAdd(nil, run.State[0].Read(nil).OnesLike()))
		if run.Step++; hooks.StepEnd != nil {
			err = errors.Join(err, hooks.StepEnd(ctx, run))
		}
		err = errors.Join(err, hooks.EpochEnd(ctx, run))
	}
	if err != nil {
		return err
	}
	return hooks.End(ctx, run)
}

func lossesOf(values ...float64) (epochs []logs) {
	for _, value := range values {
		epochs = append(epochs, logs{"loss": value})
	}
	return epochs
}

func TestOnlyCallbacksThatNeedStepsAskForThem(t *testing.T) {
	run, _ := newRun(t, 1)
	list := callbacks.List{callbacks.EarlyStopping{Monitor: "loss"}, callbacks.BackupAndRestore{Dir: t.TempDir()}}
	hooks, err := list.Start(t.Context(), run)
	if err != nil || hooks.StepEnd != nil {
		t.Fatalf("got a step hook, or %v", err)
	}
	hooks, err = append(list, callbacks.TerminateOnNaN{Every: 4}, callbacks.TerminateOnNaN{Every: 6}).Start(t.Context(), run)
	if err != nil || hooks.Every != 2 {
		t.Errorf("got every %d steps and %v, want 2", hooks.Every, err)
	}
}

func TestCheckpointsAndNaN(t *testing.T) {
	run, model := newRun(t, 1)
	check(t, play(t, run, lossesOf(3, 1.5, 2, 1, math.NaN(), 0), callbacks.TerminateOnNaN{},
		callbacks.ModelCheckpoint{Path: "{epoch:02d}-{loss:.2f}.keras", BestOnly: true, Monitor: "loss", Threshold: new(2.0)},
		callbacks.ModelCheckpoint{Path: "{epoch}-{batch}.weights.h5", BestOnly: true, Monitor: "loss", Threshold: new(1.2), Every: 1}))
	if want := []string{"model 02-1.50.keras", "weights 4-1.weights.h5", "model 04-1.00.keras"}; !slices.Equal(model.saved, want) || run.Epoch != 5 {
		t.Errorf("saved %q in %d epochs, want %q in 5", model.saved, run.Epoch, want)
	}
}

func TestCSVLoggerAndScheduler(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "log.csv")
	halve := callbacks.LearningRateScheduler{Schedule: func(_ int, rate float64) float64 { return rate / 2 }}
	run, _ := newRun(t, 1)
	check(t, play(t, run, []logs{{"loss": 3}, {"loss": 2, "a,b": 7}, {"loss": 9}}, halve, callbacks.CSVLogger{Path: path}))
	run.Epoch = 2
	check(t, play(t, run, lossesOf(0, 0, 1), halve, callbacks.CSVLogger{Path: path}))
	got, err := os.ReadFile(path)
	if want := "epoch,learning_rate,loss,\"a,b\"\n0,0.5,3,NA\n1,0.25,2,7\n2,0.0625,1,NA\n"; string(got) != want {
		t.Errorf("got %v and\n%swant\n%s", err, got, want)
	}
}

func TestCSVLoggerKeepsNamesAsText(t *testing.T) {
	logger := callbacks.CSVLogger{Path: filepath.Join(t.TempDir(), "log.csv"), Append: true}
	for range 2 {
		run, _ := newRun(t, 1)
		check(t, play(t, run, []logs{{"=1+1": -1, " @a": 2, "\x1b[2J": 3, "\x9b": 4}}, logger))
	}
	got, err := os.ReadFile(logger.Path)
	if want := `epoch,"""\x1b[2J""",' @a,'=1+1,"""\x9b"""` + "\n0,3,2,-1,4\n0,3,2,-1,4\n"; string(got) != want {
		t.Errorf("got %v and %q, want %q", err, got, want)
	}
}

var errCrash = errors.New("crash")

func crashAt(epoch int) callbacks.Hooks {
	return callbacks.Hooks{EpochBegin: func(_ context.Context, run *callbacks.Run) error {
		if run.Epoch == epoch {
			return errCrash
		}
		return nil
	}}
}

func TestABackupHoldsWhatCallbacksRemember(t *testing.T) {
	backup, epochs := callbacks.BackupAndRestore{Dir: t.TempDir()}, lossesOf(5, 1, 2, 3, 4, 5, 6, 7)
	stopping := callbacks.EarlyStopping{Monitor: "loss", Patience: 3, RestoreBestWeights: true}
	run, _ := newRun(t, 1)
	run.Seed = math.MaxInt64
	if err := play(t, run, epochs[:3], backup, stopping, callbacks.Hooks{End: func(context.Context, *callbacks.Run) error { return errCrash }}); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	run, model := newRun(t, 1)
	check(t, play(t, run, epochs, backup, stopping, crashAt(0)))
	reference.Near(t, "the weight of the second epoch", model.w.Read(nil), tf.FromSlice([]float32{2}), 0)
	if left, _ := os.ReadDir(backup.Dir); run.Epoch != 5 || run.Seed != math.MaxInt64 || len(left) > 0 {
		t.Errorf("ran %d epochs with the seed %d and left %v", run.Epoch, run.Seed, left)
	}
}

func TestAnUnfitBackupIsRefusedAndKept(t *testing.T) {
	backup := callbacks.BackupAndRestore{Dir: t.TempDir(), Keep: true}
	run, _ := newRun(t, 2)
	check(t, play(t, run, lossesOf(1), backup))
	path := filepath.Join(backup.Dir, "training.backup")
	sound, err := os.ReadFile(path)
	check(t, err)
	var newer bytes.Buffer
	archive := zip.NewWriter(&newer)
	part, err := archive.Create("manifest.json")
	check(t, err)
	_, err = part.Write([]byte(`{"version": 2}`))
	check(t, errors.Join(err, archive.Close()))

	for _, c := range []struct {
		want string
		data []byte
		size int
	}{
		{"where this run has", sound, 3},
		{"cut short", sound[:len(sound)/2], 2},
		{"checksum", bytes.Replace(sound, []byte{0, 0, 0x80, 0x3f}, []byte{0, 0, 0, 0x40}, 1), 2},
		{"format version 2", newer.Bytes(), 2},
	} {
		check(t, os.WriteFile(path, c.data, 0o600))
		run, model := newRun(t, c.size)
		if err := play(t, run, lossesOf(1, 1), backup); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		reference.Near(t, c.want, model.w.Read(nil), tf.Zeros(tf.Float32, c.size), 0)
		if after, _ := os.ReadFile(path); !bytes.Equal(after, c.data) {
			t.Errorf("%s: the backup was changed", c.want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, callback := range map[string]callbacks.Callback{
		"no validation data":   callbacks.EarlyStopping{},
		"which way":            callbacks.EarlyStopping{Monitor: "acuracy"},
		`the logs are ["loss"`: callbacks.EarlyStopping{Monitor: "f1", Direction: 1},
		"Factor":               callbacks.ReduceLROnPlateau{Factor: 2},
		"must end in":          callbacks.ModelCheckpoint{Path: "model.h5"},
		"{los}":                callbacks.ModelCheckpoint{Path: "{los}.keras"},
		"Schedule must be set": callbacks.LearningRateScheduler{},
		"the loss is +Inf":     callbacks.TerminateOnNaN{Fail: true},
		"is nil":               nil,
	} {
		run, _ := newRun(t, 1)
		if err := play(t, run, lossesOf(math.Inf(1)), callback); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
