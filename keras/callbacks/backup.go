package callbacks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
)

// BackupAndRestore lets a run that was killed go on where its last backup was
// taken, and end as if nothing had happened. Start the same program again.
//
// A backup holds the weights, the state of the optimizer, the metrics and the
// random generators, the place in the data, and what this package's other
// callbacks remember. It replaces the last one atomically.
type BackupAndRestore struct {
	_ compat.Growable

	// Dir is the folder for the backup. Each run needs its own, and the workers
	// of a cluster must share it.
	Dir string
	// Every, if set, takes a backup after every so many steps of an epoch, and
	// not only at its end.
	Every int
	// Keep leaves the backup in place when training ends well.
	Keep bool
}

// Start implements [Callback].
func (c BackupAndRestore) Start(context.Context, *Run) (Hooks, error) {
	if c.Dir == "" {
		return Hooks{}, invalid("Dir must be set")
	}
	path := filepath.Join(c.Dir, "training.backup")
	save := func(run *Run, epoch, step int) error {
		if run.Follower {
			return nil
		}
		return atomicfs.WriteFile(path, func(w io.Writer) error { return writeBackup(w, run, epoch, step) })
	}
	hooks := Hooks{
		Begin: func(ctx context.Context, run *Run) error {
			switch err := restoreBackup(path, run); {
			case errors.Is(err, errNoBackup):
				return os.MkdirAll(c.Dir, 0o777)
			case err != nil:
				return fmt.Errorf("cannot resume from %s; delete it to start afresh: %w", path, err)
			}
			run.log(ctx, "resuming from a backup", "step", run.Step)
			return nil
		},
		EpochEnd: func(_ context.Context, run *Run) error {
			if run.Stopped() { // perhaps in the middle of the epoch
				return nil
			}
			return save(run, run.Epoch+1, 0)
		},
		End: func(_ context.Context, run *Run) error {
			if c.Keep || run.Follower {
				return nil
			}
			if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		},
	}
	if c.Every > 0 {
		hooks.Every = c.Every
		hooks.StepEnd = func(_ context.Context, run *Run) error { return save(run, run.Epoch, run.Step) }
	}
	return hooks, nil
}
