package main

import (
	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/keras"
)

func newExportCommand() *cobra.Command {
	var options keras.ExportOptions
	command := &cobra.Command{
		Use:   "export MODEL.keras DIR",
		Short: "Write a Keras model as a SavedModel, for serving",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := openKeras(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer m.Close()
			return m.ExportWith(cmd.Context(), args[1], options)
		},
	}
	command.Flags().BoolVar(&options.InferenceOnly, "inference-only", false, "write the weights as constants: faster, but not trainable")
	return command
}
