// Package remote lets a typed predictor call a signature in another process with values in
// Go's memory. It then makes no tensor, and so needs no native library.
package remote

import (
	"context"

	"github.com/tfgopher/tfgopher/internal/host"
)

// Values are inputs or outputs by name.
type Values map[string]host.Tensor

// A Request is one call of a signature.
type Request struct {
	Inputs  Values
	Outputs []string // those that are wanted, or nil for all
	Version *int64   // the one that must answer, or nil for the signature's choice
}

// An Answer has at least the wanted outputs.
type Answer struct {
	Outputs Values
	Version *int64 // the one that answered, or nil if the server does not say
}

// A Func sends a request. A signature offers one by embedding it, which adds nothing to its API.
type Func func(ctx context.Context, request Request) (Answer, error)

func (f Func) offered() Func { return f }

// Of returns the function that a signature embeds, or nil.
func Of(signature any) Func {
	if s, ok := signature.(interface{ offered() Func }); ok {
		return s.offered()
	}
	return nil
}
