package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/serve"
)

func newServeCommand() *cobra.Command {
	var libraries opLibraries
	settings := serve.Settings{LoadOps: func() error { return libraries.load() }}
	cmd := &cobra.Command{
		Use:   "serve [MODEL]",
		Short: "Serve models over TensorFlow Serving's REST and gRPC APIs",
		Long: `Serve answers TensorFlow Serving's clients, and takes its flags and config files.

MODEL is a SavedModel, a .keras, .h5 or .tflite file, hf://OWNER/NAME or a folder like the hub's,
or a folder of numbered versions, which is watched for new ones. A file or folder may be in a bucket,
as s3://BUCKET/PATH or gs://BUCKET/PATH. The model is served under the last part of its name,
with REST on port 8501 and gRPC on 8500. A text model also answers OpenAI's
/v1/embeddings, and /embed, /rerank and /predict as Text Embeddings Inference does.
Only this machine can connect, unless you give --address.

The files of --tls-cert, --tls-key, --tls-client-ca, --token-file and --traffic-file are read again
when they change. Spans are exported if OTEL_EXPORTER_OTLP_ENDPOINT names a collector.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				settings.Model = args[0]
			}
			settings.Progress = cmd.ErrOrStderr()
			return serve.Run(cmd.Context(), &settings, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
	settings.Bind(cmd.Flags())
	libraries.register(cmd.Flags())
	return cmd
}
