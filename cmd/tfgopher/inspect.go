package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func newInspectCommand() *cobra.Command {
	var asJSON bool
	var flags modelFlags
	cmd := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Show a model's signatures, variables and ops",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.libraries.load(); err != nil {
				return err
			}
			summaries, err := formatOf(args[0], flags).inspect(cmd.Context(), args[0], flags)
			if err != nil {
				return err
			}
			if asJSON {
				return printSummariesAsJSON(cmd.OutOrStdout(), summaries)
			}
			if err := printSummaries(cmd.OutOrStdout(), summaries); err != nil || !cmd.Flags().Changed("engine") {
				return err
			}
			return printPlacements(cmd.Context(), args[0], flags, summaries, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, for programs")
	cmd.Flags().TextVar(&flags.engine.Engine, "engine", saving.Auto, "also load the model, and say what would run where under this `ENGINE`")
	cmd.MarkFlagsMutuallyExclusive("json", "engine")
	flags.libraries.register(cmd.Flags())
	flags.keras.Bind(cmd.Flags())
	flags.pretrained.registerIgnored(cmd.Flags())
	return cmd
}

// A summary describes one graph of a model.
type summary struct {
	saving.Summary
	lambdas map[string]string // the expressions that were read from a Keras file, by layer
}

func printSummaries(out io.Writer, summaries []summary) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// Flush reports a failed write.
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	rows := func(indent string, specs []tf.Spec, quantized map[string]saving.Quantization) {
		for _, spec := range specs {
			var meaning string
			if q, ok := quantized[spec.Name]; ok {
				meaning = fmt.Sprintf("\tscale %v, zero point %d", q.Scale, q.ZeroPoint)
			}
			line("%s%s\t%v\t%v%s", indent, naming.Printable(spec.Name), spec.DType, spec.Shape, meaning)
		}
	}
	for _, s := range summaries {
		if len(s.Tags) > 0 {
			line("Tags: %s", naming.Printable(strings.Join(s.Tags, ",")))
		}
		if s.Version != "" {
			line("Written by: %s", naming.Printable(s.Version))
		}
		for _, sig := range s.Signatures {
			line("\nSignature %s%s", naming.Printable(sig.Key), map[bool]string{true: " (stateful)"}[sig.Stateful])
			rows("  input\t", sig.Inputs, sig.QuantizedInputs)
			rows("  output\t", sig.Outputs, sig.QuantizedOutputs)
			if sig.Err != nil {
				line("  %s", naming.Printable(sig.Err.Error()))
			} else if sig.BatchErr != nil {
				line("  It cannot be batched: %s", naming.Printable(sig.BatchErr.Error()))
			} else {
				line("  It can be batched")
			}
		}
		if len(s.Signatures) == 0 && len(s.Functions) > 0 {
			line("\nFunctions: %d", len(s.Functions))
			for _, name := range s.Functions {
				line("  %s", naming.Printable(name))
			}
		}
		elements := 0
		for _, v := range s.Variables {
			elements += max(0, v.Shape.Size())
		}
		line("\nVariables: %d, with %d elements", len(s.Variables), elements)
		rows("  ", s.Variables, nil)
		line("\nOps: %d kinds", len(s.Ops))
		for _, op := range slices.Sorted(maps.Keys(s.Ops)) {
			line("  %s\t%d", naming.Printable(op), s.Ops[op])
		}
		if len(s.lambdas) > 0 {
			line("\nLambda layers, as read:")
		}
		for _, name := range slices.Sorted(maps.Keys(s.lambdas)) {
			line("  %s\t%s", naming.Printable(name), naming.Printable(s.lambdas[name]))
		}
		line("")
	}
	return table.Flush()
}

// The JSON that inspect prints. A shape has -1 for an unknown size, and is null if its rank is unknown.
type (
	graphJSON struct {
		Tags       []string                 `json:"tags"`
		Version    string                   `json:"version,omitempty"`
		Signatures map[string]signatureJSON `json:"signatures"`
		Functions  []string                 `json:"functions"`
		Variables  []specJSON               `json:"variables"`
		Ops        map[string]int           `json:"ops"`
		Lambdas    map[string]string        `json:"lambdas,omitempty"`
	}
	signatureJSON struct {
		Method     string              `json:"method"`
		Inputs     map[string]specJSON `json:"inputs"`
		Outputs    map[string]specJSON `json:"outputs"`
		Stateful   bool                `json:"stateful"`
		Batchable  bool                `json:"batchable"`
		BatchError string              `json:"batch_error,omitempty"`
		Error      string              `json:"error,omitempty"`
	}
	specJSON struct {
		Name  string `json:"name"`
		DType string `json:"dtype"`
		Shape []int  `json:"shape"`
		// These are there for a quantized input or output.
		Scale     *float32 `json:"scale,omitempty"`
		ZeroPoint *int     `json:"zero_point,omitempty"`
	}
)

func printSummariesAsJSON(out io.Writer, summaries []summary) error {
	convert := func(spec tf.Spec) specJSON {
		return specJSON{Name: spec.Name, DType: spec.DType.String(), Shape: spec.Shape}
	}
	byName := func(specs []tf.Spec, quantized map[string]saving.Quantization) map[string]specJSON {
		named := map[string]specJSON{}
		for _, spec := range specs {
			converted := convert(spec)
			if q, ok := quantized[spec.Name]; ok {
				converted.Scale, converted.ZeroPoint = &q.Scale, &q.ZeroPoint
			}
			named[spec.Name] = converted
		}
		return named
	}
	var graphs []graphJSON
	for _, s := range summaries {
		graph := graphJSON{append([]string{}, s.Tags...), s.Version, map[string]signatureJSON{}, append([]string{}, s.Functions...), []specJSON{}, s.Ops, s.lambdas}
		for _, sig := range s.Signatures {
			converted := signatureJSON{Method: sig.Method, Inputs: byName(sig.Inputs, sig.QuantizedInputs), Outputs: byName(sig.Outputs, sig.QuantizedOutputs), Stateful: sig.Stateful}
			if sig.Err != nil {
				converted.Error = sig.Err.Error()
			}
			if converted.Batchable = sig.BatchErr == nil; !converted.Batchable {
				converted.BatchError = sig.BatchErr.Error()
			}
			graph.Signatures[sig.Key] = converted
		}
		for _, v := range s.Variables {
			graph.Variables = append(graph.Variables, convert(v))
		}
		graphs = append(graphs, graph)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"graphs": graphs})
}
