package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tfgopher/tfgopher/cgo/redist"
)

func newInstallCommand() *cobra.Command {
	var opts redist.InstallOptions
	var cuda bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install the native TensorFlow library in your cache",
		Long: `Install downloads the pinned TensorFlow and LiteRT libraries, verifies their SHA-256, unpacks them
into your cache and prints TensorFlow's path. It needs no root, and a second run does nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.Build = redist.CPUBuild
			if cuda {
				opts.Build = redist.CUDABuild
			}
			display := &installDisplay{out: cmd.ErrOrStderr()}
			opts.Progress = display.show
			lib, err := redist.Install(cmd.Context(), opts)
			display.endBar()
			if err != nil {
				return err
			}
			if !lib.Verified {
				cmd.PrintErrf("note: %s is not a pinned build, so it was not verified\n", lib.Source)
			}
			if lib.LiteRT == "" {
				cmd.PrintErrln("note: LiteRT was not installed, so predictions run on TensorFlow alone; it comes through pip or uv, or from its wheel with --from")
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), lib.Path)
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&cuda, "cuda", redist.CUDA, "install the CUDA build, with NVIDIA's libraries")
	flags.StringVar(&opts.From, "from", "", "take the library from the wheel, .tar.gz archive or folder at `PATH`")
	flags.BoolVar(&opts.Force, "force", false, "install again even if the library is there")
	return cmd
}

// installDisplay prints a line for each step and, on a terminal, a bar below it.
type installDisplay struct {
	out  io.Writer
	step string
	bar  *progressbar.ProgressBar
}

func (d *installDisplay) show(p redist.Progress) {
	if p.Step != d.step {
		d.endBar()
		d.step = p.Step
		_, _ = fmt.Fprintln(d.out, p.Step)
		if f, ok := d.out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
			const unknown = -1
			d.bar = progressbar.NewOptions64(cmp.Or(p.Total, unknown),
				progressbar.OptionSetWriter(d.out),
				progressbar.OptionShowBytes(true),
				progressbar.OptionShowCount(),
				progressbar.OptionSetSpinnerChangeInterval(0),
				progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionClearOnFinish())
		}
	}
	if d.bar != nil && p.Done > 0 {
		_ = d.bar.Set64(p.Done)
	}
}

func (d *installDisplay) endBar() {
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
}
