package main

import (
	"github.com/spf13/cobra"
)

func newExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export MODEL.keras DIR",
		Short: "Write a Keras model as a SavedModel, for serving",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := openKeras(args[0])
			if err != nil {
				return err
			}
			defer m.Close()
			return m.Export(cmd.Context(), args[1])
		},
	}
}
