package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/kerasflags"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/serving/bucket"
)

// A modelPath is a place on the command line that names a model.
type modelPath struct {
	given   string
	replace func(local string)
	use     pathUse
}

type pathUse int

const (
	isRead pathUse = iota
	isWritten
	isTrained // written after what may be hours, so it must not be lost
)

// modelPaths lists those of a command, with what it writes last.
func modelPaths(cmd *cobra.Command, args []string) (paths []modelPath) {
	argument := func(i int, use pathUse) {
		if i < len(args) {
			paths = append(paths, modelPath{args[i], func(local string) { args[i] = local }, use})
		}
	}
	flag := func(name string, use pathUse) {
		if f := cmd.Flags().Lookup(name); f != nil {
			paths = append(paths, modelPath{f.Value.String(), func(local string) { _ = f.Value.Set(local) }, use}) // It takes any text.
		}
	}
	if strings.Contains(cmd.Use, "MODEL") && cmd.Name() != "serve" { // A server follows its bucket by itself.
		argument(0, isRead)
	}
	flag("weights", isRead)
	folders := kerasflags.SavedModelsIn(cmd.Flags())
	for layer, dir := range folders {
		paths = append(paths, modelPath{dir, func(local string) { folders[layer] = local }, isRead})
	}
	switch cmd.Name() {
	case "export":
		argument(1, isWritten)
	case "train":
		flag("out", isTrained)
	}
	return paths
}

// allowBuckets lets the models of the commands be in buckets. The commands see only local paths.
func allowBuckets(commands []*cobra.Command) {
	for _, cmd := range commands {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			return onLocalPaths(cmd, modelPaths(cmd, args), func() error { return run(cmd, args) })
		}
	}
}

// urlOf is the key, in a command's context, of the URL that a local path stands for.
type urlOf string

// asGiven returns a path as it was on the command line.
func asGiven(cmd *cobra.Command, path string) string {
	url, _ := cmd.Context().Value(urlOf(path)).(string)
	return cmp.Or(url, path)
}

func onLocalPaths(cmd *cobra.Command, paths []modelPath, run func() error) error {
	if len(paths) == 0 {
		return run()
	}
	p := paths[0]
	if !bucket.IsURL(p.given) {
		return onLocalPaths(cmd, paths[1:], run)
	}
	runOn := func(_ context.Context, local string) error {
		p.replace(local)
		cmd.SetContext(context.WithValue(cmd.Context(), urlOf(local), p.given))
		return filecheck.Rename(onLocalPaths(cmd, paths[1:], run), local, strings.TrimSuffix(p.given, "/"))
	}
	switch p.use {
	case isWritten:
		return bucket.Upload(cmd.Context(), p.given, runOn)
	case isTrained:
		return uploadTrained(cmd.Context(), p.given, runOn)
	}
	local, err := bucket.Download(cmd.Context(), p.given)
	if err != nil {
		return err
	}
	defer local.Close()
	return runOn(cmd.Context(), local.Path)
}

// errNotChief is for a worker that trains, and leaves the writing to another.
var errNotChief = errors.New("the command wrote nothing")

// uploadTrained keeps on disk what it fails to upload. Ctrl-C stops only the training, whose result is still saved.
func uploadTrained(ctx context.Context, url string, train func(ctx context.Context, path string) error) error {
	kept := ""
	err := bucket.Upload(context.WithoutCancel(ctx), url, func(_ context.Context, local string) error {
		if err := train(ctx, local); err != nil {
			return err
		}
		if _, err := os.Stat(local); err != nil {
			return errNotChief
		}
		kept = linkElsewhere(local)
		return nil
	})
	switch {
	case errors.Is(err, errNotChief):
		return nil
	case kept == "":
		return err
	case err != nil:
		return fmt.Errorf("%w; the model is kept in %s", err, kept)
	}
	return os.RemoveAll(filepath.Dir(kept))
}

// linkElsewhere gives a file, or those of a folder, a second name in a new temporary folder. It returns "" if it cannot.
func linkElsewhere(root string) string {
	dir, err := os.MkdirTemp("", "tfgopher-not-uploaded-")
	if err != nil {
		return ""
	}
	linked := filepath.Join(dir, filepath.Base(root))
	if filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if target := linked + path[len(root):]; err == nil && entry.IsDir() {
			return os.Mkdir(target, os.ModePerm)
		} else if err == nil {
			return os.Link(path, target)
		}
		return err
	}) != nil {
		_ = os.RemoveAll(dir)
		return ""
	}
	return linked
}
