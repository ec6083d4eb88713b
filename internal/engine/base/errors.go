package base

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Code is one of TensorFlow's status codes, which are also gRPC's.
type Code int

// The status codes.
const (
	Canceled Code = iota + 1
	UnknownFailure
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

// Error returns the cause's text. Users see [UseErrorType]'s in its place.
func (f Failure) Error() string { return f.Cause.Error() }

// Unwrap returns the cause.
func (f Failure) Unwrap() error { return f.Cause }

var errorType func(Failure) error

// UseErrorType says, once, what a failure becomes for users. Their error type is declared in
// package tf and is made of that package's types, so no package below it can name it.
func UseErrorType(convert func(Failure) error) {
	if errorType != nil {
		panic("the type of errors is already chosen")
	}
	errorType = convert
}

// Errorf returns an error with a code and the user's file and line. It knows %w.
func Errorf(code Code, format string, args ...any) error {
	return Failure{Code: code, Cause: fmt.Errorf(format, args...)}.at(Callers())
}

// A CallStack is where an op was called, in a form that is cheap to take.
type CallStack []uintptr

// Callers returns the stack of its caller.
func Callers() CallStack {
	var pcs [48]uintptr
	return append(CallStack(nil), pcs[:runtime.Callers(3, pcs[:])]...)
}

const libraryPrefix = "github.com/tfgopher/tfgopher/"

// at puts the error at the innermost frame that is the user's.
func (f Failure) at(stack CallStack) error {
	frames := runtime.CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); isUsers(frame) {
			f.File, f.Line = frame.File, frame.Line
			break
		}
	}
	if errorType == nil {
		return f
	}
	return errorType(f)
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

// Describe gives the code and cause of an error from the native library, a
// context, or a check.
func Describe(err error) Failure {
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

// Wrap describes an error from package libtf or from a context, with its code.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return Describe(err).at(Callers())
}

// A StartError says that the runtime could not start, which is no fault of the op that needed it.
type StartError struct{ Cause error }

func (e StartError) Error() string { return e.Cause.Error() }
func (e StartError) Unwrap() error { return e.Cause }

// OpError describes the failure of an op that was called at stack, or if that is nil just now.
func OpError(op string, operands []Spec, stack CallStack, err error) error {
	if _, ok := errors.AsType[StartError](err); ok {
		return Failure{Code: FailedPrecondition, Cause: err}.at(nil)
	}
	described := Describe(err)
	if described.Op, described.Operands = op, operands; stack == nil {
		stack = Callers()
	}
	return described.at(stack)
}

// namesShown keeps the message of a function with many inputs readable.
const namesShown = 8

// BlameInputs is [Wrap], with a message that starts by naming the inputs that led to the error.
func BlameInputs(err error, inputs []Spec) error {
	f := Describe(err)
	names := xslices.Map(inputs[:min(len(inputs), namesShown)], func(input Spec) string { return fmt.Sprintf("%q (%v)", input.Name, input) })
	if len(inputs) > namesShown {
		names = append(names, "…")
	}
	if len(names) > 0 {
		f.Cause = fmt.Errorf("input %s: %w", strings.Join(names, " or "), f.Cause)
	}
	return f.at(Callers())
}

var failedNode = regexp.MustCompile(`\{\{node ([^}]+)\}\}`)

// FailedNode returns the name of the node that an error of package libtf blames, or "".
func FailedNode(err error) string {
	if status, ok := errors.AsType[*libtf.StatusError](err); ok {
		if match := failedNode.FindStringSubmatch(status.Message); match != nil {
			return match[1]
		}
	}
	return ""
}
