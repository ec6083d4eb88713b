package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

// A Code is TensorFlow's status code.
type Code int

// The status codes.
const (
	Canceled Code = iota + 1
	Unknown
	InvalidArgument
	DeadlineExceeded
	NotFound
	AlreadyExists
	PermissionDenied
	ResourceExhausted
	FailedPrecondition
	Aborted
	OutOfRange
	Unimplemented
	Internal
	Unavailable
	DataLoss
	Unauthenticated
)

// A Failure holds the facts of an error.
type Failure struct {
	Code     Code
	Op       string
	Operands []Spec
	Cause    error
	File     string
	Line     int
}

// Publish makes the error that users see. Package tf replaces it as it is
// initialized, so that the error has a type that users can name.
var Publish = func(f Failure) error { return f.Cause }

// Errorf returns an error with a code and the user's file and line. It knows %w.
func Errorf(code Code, format string, args ...any) error {
	return Failure{Code: code, Cause: fmt.Errorf(format, args...)}.at(callers())
}

// A callStack is where an op was called, in a form that is cheap to take.
type callStack []uintptr

func callers() callStack {
	var pcs [48]uintptr
	return append(callStack(nil), pcs[:runtime.Callers(3, pcs[:])]...)
}

const libraryPrefix = "github.com/tfgopher/tfgopher/"

// at publishes the failure at the innermost frame that is the user's.
func (f Failure) at(stack callStack) error {
	frames := runtime.CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); isUsers(frame) {
			f.File, f.Line = frame.File, frame.Line
			break
		}
	}
	return Publish(f)
}

var standardFrame = regexp.MustCompile(`^(runtime|iter|slices|maps|sync|reflect|testing|net/http|github\.com/spf13/cobra)\.`)

func isUsers(frame runtime.Frame) bool {
	if strings.HasPrefix(frame.Function, libraryPrefix) {
		return strings.HasSuffix(frame.File, "_test.go")
	}
	return !standardFrame.MatchString(frame.Function) && !strings.HasPrefix(frame.File, libraryPrefix+"cmd/") &&
		!strings.Contains(frame.File, "/cmd/tfgopher/")
}

// nativeNoise is what TensorFlow wraps its messages in, and the op's description repeats.
var nativeNoise = regexp.MustCompile(`(?s)\{\{function_node [^}]*\}\} ?|\s*\[\[.*|\s*Stack trace for op definition.*|\s*All kernels registered for op.*| for '\{\{node .*| \[Op:\w+\].*`)

var lineBreak = regexp.MustCompile(`\s*\n\s*`)

// describe gives the code and cause of an error from the native library, a
// context, or a check.
func describe(err error) Failure {
	if status, ok := errors.AsType[*libtf.StatusError](err); ok {
		message := lineBreak.ReplaceAllString(nativeNoise.ReplaceAllString(status.Message, ""), " ")
		return Failure{Code: Code(status.Code), Cause: errors.New(message)}
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Failure{Code: Canceled, Cause: err}
	case errors.Is(err, context.DeadlineExceeded):
		return Failure{Code: DeadlineExceeded, Cause: err}
	}
	return Failure{Code: InvalidArgument, Cause: err}
}

// Wrap publishes an error from package libtf or from a context, with its code.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return describe(err).at(callers())
}

// An unavailable error says that the runtime could not start.
type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

// opError publishes the failure of a node.
func opError(n *Node, err error) error {
	if _, ok := errors.AsType[unavailable](err); ok {
		return Failure{Code: FailedPrecondition, Cause: err}.at(nil)
	}
	f := describe(err)
	f.Op, f.Operands = n.Op, Specs(n.Inputs)
	if n.stack != nil {
		return f.at(n.stack)
	}
	return f.at(callers())
}
