package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/serving/bucket"
)

// modelPaths says which arguments and flags of each command name a model. Serve reads buckets by itself.
var modelPaths = map[string]struct{ read, written []pathIn }{
	"bench":    {read: modelSources},
	"evaluate": {read: modelSources},
	"inspect":  {read: modelSources},
	"predict":  {read: modelSources},
	"export":   {read: modelSources, written: []pathIn{{argument: 1}}},
	"train":    {read: modelSources, written: []pathIn{{flag: "out", trained: true}}},
}

var modelSources = []pathIn{{argument: 0}, {flag: "weights"}}

// A pathIn is the place of a path on the command line: a flag, or else an argument.
type pathIn struct {
	flag     string
	argument int
	trained  bool // What is written there may have taken hours, and must not be lost.
}

func (p pathIn) get(cmd *cobra.Command, args []string) string {
	if flag := cmd.Flags().Lookup(p.flag); flag != nil {
		return flag.Value.String()
	} else if p.flag == "" && p.argument < len(args) {
		return args[p.argument]
	}
	return ""
}

type runner = func(cmd *cobra.Command, args []string) error

// runOn runs a command with a local path in the place of a URL, which its messages still give.
func (p pathIn) runOn(local string, run runner, cmd *cobra.Command, args []string) error {
	url := p.get(cmd, args)
	if args = slices.Clone(args); p.flag == "" {
		args[p.argument] = local
	} else if err := cmd.Flags().Set(p.flag, local); err != nil {
		return err
	}
	cmd.SetContext(context.WithValue(cmd.Context(), urlOf(local), url))
	return filecheck.Rename(run(cmd, args), local, url)
}

// urlOf is the key of the URL that a local path stands for.
type urlOf string

// asGiven returns a path as it was on the command line.
func asGiven(cmd *cobra.Command, path string) string {
	url, _ := cmd.Context().Value(urlOf(path)).(string)
	return cmp.Or(url, path)
}

// allowBuckets lets the models of the commands be in buckets. The commands see only local paths.
func allowBuckets(commands []*cobra.Command) {
	for _, cmd := range commands {
		for _, p := range modelPaths[cmd.Name()].read {
			cmd.RunE = p.downloading(cmd.RunE)
		}
		for _, p := range modelPaths[cmd.Name()].written {
			cmd.RunE = p.uploading(cmd.RunE)
		}
	}
}

func (p pathIn) downloading(run runner) runner {
	return func(cmd *cobra.Command, args []string) error {
		if !bucket.IsURL(p.get(cmd, args)) {
			return run(cmd, args)
		}
		local, err := bucket.Download(cmd.Context(), p.get(cmd, args))
		if err != nil {
			return err
		}
		defer local.Close()
		return p.runOn(local.Path, run, cmd, args)
	}
}

// errNotChief is for a worker that trains, and leaves the writing to another.
var errNotChief = errors.New("the command wrote nothing")

func (p pathIn) uploading(run runner) runner {
	return func(cmd *cobra.Command, args []string) error {
		url, kept := p.get(cmd, args), ""
		if !bucket.IsURL(url) {
			return run(cmd, args)
		}
		ctx := cmd.Context()
		if p.trained {
			ctx = context.WithoutCancel(ctx) // Ctrl-C stops a training, and what it has learnt is still saved.
		}
		err := bucket.Upload(ctx, url, func(_ context.Context, local string) error {
			if err := p.runOn(local, run, cmd, args); err != nil || !p.trained {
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
