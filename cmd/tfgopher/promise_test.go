package main

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/testing/promise"
)

func TestPromisedCommandsAndFlagsAreKept(t *testing.T) {
	promise.Keep(t, "../../api/command.txt", commandFeatures(newRootCommand()))
}

func commandFeatures(command *cobra.Command) []string {
	path := command.CommandPath()
	features := []string{path}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		features = append(features, fmt.Sprintf("%s --%s %s", path, flag.Name, cmp.Or(flag.Value.Type(), "text")))
		if flag.DefValue != "" && flag.DefValue != "[]" && flag.Name != "cuda" { // whose default follows the build tag
			features = append(features, fmt.Sprintf("%s --%s is %s by default", path, flag.Name, flag.DefValue))
		}
		if flag.Shorthand != "" {
			features = append(features, fmt.Sprintf("%s -%s is --%s", path, flag.Shorthand, flag.Name))
		}
	})
	for _, child := range command.Commands() {
		features = append(features, commandFeatures(child)...)
	}
	return features
}
