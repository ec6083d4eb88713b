package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/keras/tabular"
)

type evaluateFlags struct {
	model                       modelFlags
	scoring                     scoringFlags
	x, label, report, signature string
	json, importance            bool
}

func newEvaluateCommand() *cobra.Command {
	var f evaluateFlags
	cmd := &cobra.Command{
		Use:   "evaluate MODEL --x (TABLE | FOLDER) [--label COLUMN] [--json] [--report FILE.html]",
		Short: "Compare a model's answers with the labels of a table or a folder of images",
		Long: `Evaluate prints a model's scores beside those of always guessing the commonest class
or the mean, its confusion matrix, and how much it leans on each column.

A table is CSV, JSON Lines or Parquet. A folder has a subfolder of images for each class.
Use data that the model was not trained on.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.x, "x", "", "read the table or the folder of images at `PATH`, or a table from standard input for -")
	flags.StringVar(&f.label, "label", "", "the `COLUMN` of right answers (default: the one that the model was trained on)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.StringVar(&f.report, "report", "", "also write a web page with charts to `FILE`, which ends in .html")
	flags.BoolVar(&f.importance, "importance", true, "measure each column's importance by shuffling it")
	flags.StringVar(&f.signature, "signature", "", "run the signature with this `KEY`")
	f.scoring.register(flags)
	f.model.register(flags)
	return cmd
}

func (f evaluateFlags) check() error {
	switch extension := strings.ToLower(filepath.Ext(f.report)); {
	case f.x == "" || namesArray(f.x):
		return errors.New("give a table or a folder of images with --x")
	case f.report == "":
		return nil
	case extension != ".html" && extension != ".htm":
		return fmt.Errorf("--report must name a file that ends in .html, got %s", f.report)
	}
	return atomicfs.CheckFile(f.report)
}

func (f evaluateFlags) run(cmd *cobra.Command, path string) error {
	if err := f.check(); err != nil {
		return err
	}
	m, err := openModel(cmd.Context(), path, f.model)
	if err != nil {
		return err
	}
	defer m.Close()
	e, err := f.evaluate(cmd, m)
	if err != nil {
		return err
	}
	if f.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(e)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), e.String())
	}
	if err != nil || f.report == "" {
		return err
	}
	return e.WriteReport(f.report)
}

func (f evaluateFlags) evaluate(cmd *cobra.Command, m model) (*tabular.Evaluation, error) {
	t, wrapped, err := f.scoring.open(cmd.Context(), f.x, m, f.signature)
	if err != nil {
		return nil, err
	}
	options := tabular.EvaluateOptions{Label: f.label, NoImportances: !f.importance, SkipUnreadable: f.scoring.skipUnreadable, Progress: cmd.ErrOrStderr()}
	if t == nil {
		return wrapped.EvaluateImages(cmd.Context(), f.x, options)
	}
	defer t.Close()
	return wrapped.Evaluate(cmd.Context(), t, options)
}
