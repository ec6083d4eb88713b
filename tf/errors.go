package tf

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Code is one of TensorFlow's status codes, which are also gRPC's. It is an
// error, so that errors.Is(err, tf.NotFound) works.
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

var codeNames = [...]string{
	"ok", "canceled", "unknown failure", "invalid argument", "deadline exceeded", "not found", "already exists",
	"permission denied", "resource exhausted", "failed precondition", "aborted", "out of range", "unimplemented",
	"internal", "unavailable", "data loss", "unauthenticated",
}

// Error returns the code in words.
func (c Code) Error() string {
	if c < 0 || int(c) >= len(codeNames) {
		return fmt.Sprintf("status code %d", int(c))
	}
	return codeNames[c]
}

// An Error is a failure of an op or of another call.
type Error struct {
	Code     Code
	Message  string
	Op       string // TensorFlow's name for the op that failed, if one did
	Operands []Spec
	File     string // where your code made the call, if that is known
	Line     int

	cause error
}

func init() {
	base.UseErrorType(func(f base.Failure) error {
		return &Error{
			Code: Code(f.Code), Message: f.Cause.Error(), Op: f.Op, Operands: xslices.Recast[Spec](f.Operands),
			File: f.File, Line: f.Line, cause: f.Cause,
		}
	})
}

// Errorf returns an [*Error] with the caller's file and line. As in [fmt.Errorf],
// %w wraps another error.
func Errorf(code Code, format string, args ...any) error {
	return base.Errorf(base.Code(code), format, args...)
}

// operandsShown keeps the message of an op with a long list readable.
const operandsShown = 8

// Error returns text such as "main.go:12: MatMul(float32[2, 3], float32[2, 3]): …".
func (e *Error) Error() string {
	var text strings.Builder
	if inner, ok := errors.AsType[*Error](e.cause); e.File != "" && (!ok || inner.File == "") {
		fmt.Fprintf(&text, "%s:%d: ", path.Base(e.File), e.Line)
	}
	if e.Op != "" {
		operands := make([]string, min(len(e.Operands), operandsShown))
		for i := range operands {
			operands[i] = e.Operands[i].String()
		}
		if len(e.Operands) > operandsShown {
			operands = append(operands, "…")
		}
		text.WriteString(e.Op + "(" + strings.Join(operands, ", ") + "): ")
	}
	return text.String() + e.Message
}

// Is reports whether target is the error's [Code].
func (e *Error) Is(target error) bool { return target == e.Code }

// Unwrap returns the cause, such as a context's error.
func (e *Error) Unwrap() error { return e.cause }
