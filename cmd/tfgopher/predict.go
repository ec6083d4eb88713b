package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/serving/predictjson"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

type predictFlags struct {
	model                      modelFlags
	scoring                    scoringFlags
	request, x, out, signature string
	nonFinite                  string
}

func newPredictCommand() *cobra.Command {
	var f predictFlags
	cmd := &cobra.Command{
		Use:   "predict MODEL (--x (TABLE | FOLDER | X.npy) [--out FILE] | --json REQUEST.json)",
		Short: "Run a model on a table, a folder of images, a NumPy file or a JSON request",
		Long: `Predict scores each row of a table, and writes its columns, then "prediction" and, for classes,
"probability_CLASS". Columns are matched by name. A table is CSV, JSON Lines or Parquet, of any
size. A folder of images gives a row for each. Without --out, CSV goes to standard output.

Given a request or an array, it runs one signature and prints {"outputs": {KEY: VALUE}}.
A request has TensorFlow Serving's form: {"signature_name": ..., "inputs": {KEY: VALUE}},
with strings plain or as {"b64": ...}. A model with one input also takes a .npy file,
and one with one output can write one.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.registerInput(cmd.Flags())
	cmd.Flags().StringVar(&f.out, "out", "", "write the scored table to `FILE`, which ends in .csv, .tsv, .jsonl, .json or .parquet; or an array's only output to a .npy file")
	cmd.Flags().StringVar(&f.nonFinite, "nonfinite", "", "print NaN and infinities in `FORM` null or string, so that {\"outputs\": ...} is always valid JSON")
	f.scoring.register(cmd.Flags())
	cmd.Flags().Lookup("x").Usage = "read a table, a folder of images or a .npy file from `PATH`, or a table from standard input for -"
	return cmd
}

func (f *predictFlags) registerInput(flags *pflag.FlagSet) {
	flags.StringVar(&f.request, "json", "", "read the request from `FILE`, or from standard input for -")
	flags.StringVar(&f.x, "x", "", "read the only input from the .npy `FILE`")
	flags.StringVar(&f.signature, "signature", "", "run the signature with this `KEY`, unless the request names one")
	f.model.register(flags)
}

func (f predictFlags) run(cmd *cobra.Command, path string) error {
	if (f.request == "") == (f.x == "") {
		return errors.New("give the input with either --json REQUEST.json or --x, which takes a table, a folder of images or X.npy")
	}
	m, err := openModel(cmd.Context(), path, f.model)
	if err != nil {
		return err
	}
	defer m.Close()
	if f.scoresRows(m) {
		return f.score(cmd, m)
	}
	var sig signature
	var inputs tf.Named
	if f.x != "" {
		sig, inputs, err = f.readArray(m)
	} else {
		sig, inputs, err = f.readRequest(m, cmd.InOrStdin())
	}
	if err != nil {
		return err
	}
	return f.answer(cmd.Context(), sig, inputs, cmd.OutOrStdout())
}

func (f predictFlags) readRequest(m model, stdin io.Reader) (sig signature, inputs tf.Named, err error) {
	const format = "a JSON request"
	name, read := f.request, os.ReadFile
	if name == "-" {
		name, read = "standard input", func(string) ([]byte, error) { return io.ReadAll(stdin) }
	}
	body, err := read(name)
	if err != nil {
		return nil, nil, filecheck.Explain(name, nil, format, err)
	}
	var signatureErr error
	request, err := predictjson.ParseRequest(body, func(key string) ([]tf.Spec, error) {
		if key == "" {
			key = f.signature
		}
		if sig, signatureErr = m.signature(key); signatureErr != nil {
			return nil, signatureErr
		}
		sig = taking(sig, tensorjson.InputNames(body))
		return sig.Inputs(), nil
	}, predictjson.Options{Model: m})
	if signatureErr != nil {
		return nil, nil, signatureErr
	}
	if err != nil {
		return nil, nil, filecheck.Explain(name, body, format, err)
	}
	return sig, request.Inputs, nil
}

func (f predictFlags) readArray(m model) (signature, tf.Named, error) {
	sig, err := m.signature(f.signature)
	if err != nil {
		return nil, nil, err
	}
	if s, ok := sig.(pretrainedSignature); ok {
		sig = s.network // an array holds numbers
	}
	specs := sig.Inputs()
	if len(specs) != 1 {
		return nil, nil, fmt.Errorf("--x needs a signature with one input, and this one has %s; use --json", describeSpecs(specs))
	}
	x, err := data.ReadNPY(f.x)
	if err != nil {
		return nil, nil, err
	}
	if x, err = convertArray(x, specs[0].DType); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.x, err)
	}
	return sig, tf.Named{specs[0].Name: x}, nil
}

// convertArray gives numbers the dtype that the model takes, since NumPy's
// defaults are wider. Only rounding to a float may change a value.
func convertArray(x *tf.Tensor, dtype tf.DType) (*tf.Tensor, error) {
	isReal := func(d tf.DType) bool { return d.IsFloat() || d.IsInteger() || d == tf.Bool }
	if x.DType() == dtype || !isReal(x.DType()) || !isReal(dtype) {
		return x, nil
	}
	converted := x.Cast(dtype)
	if dtype.IsFloat() {
		return converted, converted.Err()
	}
	exact, err := tf.Value[bool](converted.Cast(tf.Float64).Equal(x.Cast(tf.Float64)).All())
	if err == nil && !exact {
		err = fmt.Errorf("the model takes %v, which cannot hold these %v values", dtype, x.DType())
	}
	return converted, err
}

func (f predictFlags) answer(ctx context.Context, sig signature, inputs tf.Named, stdout io.Writer) error {
	specs := sig.Outputs()
	if f.out != "" && len(specs) != 1 {
		return fmt.Errorf("--out needs a signature with one output, and this one has %s; leave it out to get JSON", describeSpecs(specs))
	}
	outputs, err := sig.Predict(ctx, inputs)
	if err != nil {
		return err
	}
	if f.out != "" {
		return data.WriteNPY(f.out, outputs[specs[0].Name])
	}
	return predictjson.WriteAnswerWith(stdout, outputs, predictjson.Keyed, predictjson.AnswerOptions{NonFinite: predictjson.NonFinite(f.nonFinite)})
}

func describeSpecs(specs []tf.Spec) string {
	return fmt.Sprintf("%d: %q", len(specs), tensorlist.Names(specs))
}
