// Package jit decides whether a model's steps are compiled with XLA.
package jit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/tf"
)

// A Policy holds for all steps of one compiled model. It is safe for concurrent use.
type Policy struct {
	// XLA asks for XLA, and Fallback allows doing without where it cannot be had.
	XLA, Fallback bool
	// Logger is told of a fallback, unless the context names another. The default is slog.Default.
	Logger *slog.Logger

	abandoned atomic.Bool
}

func (p *Policy) compiles() bool { return p.XLA && !p.abandoned.Load() }

// Tentative reports whether the next step may be taken a second time, without XLA.
func (p *Policy) Tentative() bool { return p.compiles() && p.Fallback }

// Run takes one step. XLA compiles a whole step before it runs any of it, so one that it
// refuses has changed nothing and can be taken again. Only if it then succeeds was XLA to blame.
func (p *Policy) Run(ctx context.Context, step func(xla bool) error) error {
	if !p.compiles() {
		return step(false)
	}
	refusal := step(true)
	if refusal == nil || !p.Fallback || ctx.Err() != nil || errors.Is(refusal, tf.ResourceExhausted) {
		return refusal
	}
	if err := step(false); err != nil {
		return err
	}
	p.abandon(ctx, causeOf(refusal))
	return nil
}

// Forgo goes on without XLA, or returns the cause as an error if XLA is required.
func (p *Policy) Forgo(ctx context.Context, cause string) error {
	if p.XLA && !p.Fallback {
		return tf.Errorf(tf.InvalidArgument, "%s: compile the model without it", cause)
	}
	if p.XLA {
		p.abandon(ctx, cause)
	}
	return nil
}

func (p *Policy) abandon(ctx context.Context, cause string) {
	if p.abandoned.Swap(true) {
		return
	}
	named, _ := ctx.Value(loggerKey{}).(*slog.Logger)
	cmp.Or(named, p.Logger, slog.Default()).WarnContext(ctx, "the model prefers XLA, and runs without it", "cause", cause)
}

type loggerKey struct{}

// WithLogger names the logger of one call. Nil leaves the choice to the policy.
func WithLogger(ctx context.Context, logger *slog.Logger) context.Context {
	return context.WithValue(ctx, loggerKey{}, logger)
}

var missingKernel = regexp.MustCompile(`No registered '(\w+)' OpKernel`)

// causeOf shortens XLA's report, which goes on to list nodes and frames, to a line.
func causeOf(refusal error) string {
	if match := missingKernel.FindStringSubmatch(refusal.Error()); match != nil {
		return fmt.Sprintf("XLA cannot compile the op %s", match[1])
	}
	line, _, _ := strings.Cut(refusal.Error(), "\n")
	return line
}
