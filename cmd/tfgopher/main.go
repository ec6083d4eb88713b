// Command tfgopher installs the native TensorFlow library and works with models.
//
// Results go to standard output; progress and errors go to standard error. A
// failure prints one message and exits with status 1.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/tf"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run is the whole program, and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		err = hub.SuggestName(cmd.Flags().Arg(0), err)
		_, _ = fmt.Fprintln(stderr, "tfgopher:", advice.ForCommand(err))
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "tfgopher",
		Short:         "TensorFlow for Go services",
		SilenceErrors: true,
		SilenceUsage:  true,
		// Only training joins a cluster, and so opens its port.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			_ = tf.Configure(tf.Options{NoCluster: cmd.Name() != "train"}) // It fails only once the runtime has started.
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newBenchCommand(),
		newEvaluateCommand(),
		newExportCommand(),
		newDoctorCommand(),
		newInspectCommand(),
		newInstallCommand(),
		newPredictCommand(),
		newServeCommand(),
		newTrainCommand(),
	)
	allowBuckets(root.Commands())
	return root
}
