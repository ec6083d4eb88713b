package wire

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Errorf is tf.Errorf without the caller's file and line.
func Errorf(code tf.Code, format string, args ...any) error {
	return &tf.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// recoded is an error with another code.
type recoded struct {
	error
	code tf.Code
}

func (r recoded) Unwrap() []error { return []error{r.code, r.error} }

// WithCode gives err the code that clients expect in its place.
func WithCode(code tf.Code, err error) error { return recoded{err, code} }

// Code returns the status code of an error, or zero for nil.
func Code(err error) tf.Code {
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[recoded](err); ok {
		return e.code
	}
	if e, ok := errors.AsType[*tf.Error](err); ok {
		return e.Code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return tf.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		return tf.DeadlineExceeded
	}
	return tf.UnknownFailure
}

// CodeName returns a code as gRPC spells it, such as NOT_FOUND.
func CodeName(code tf.Code) string { return tfpb.Code_name[int32(code)] }

var sourceLine = regexp.MustCompile(`[\w.-]+\.go:\d+: `)

// Message returns an error's text for a client, to whom the server's source files
// mean nothing.
func Message(err error) string {
	const longest = 4000 // gRPC sends it as a header, whose size clients bound.
	text := err.Error()
	// It may quote a whole request, which would take the pattern a long time.
	text = sourceLine.ReplaceAllString(text[:min(len(text), 2*longest)], "")
	return strings.ToValidUTF8(text[:min(len(text), longest)], "\uFFFD")
}

// VersionStatus describes a version and, if it failed to load, the cause.
func VersionStatus(version int64, state int, err error) *servingpb.ModelVersionStatus {
	status := &servingpb.StatusProto{}
	if err != nil {
		status.ErrorCode, status.ErrorMessage = tfpb.Code(Code(err)), Message(err)
	}
	return &servingpb.ModelVersionStatus{Version: version, State: servingpb.ModelVersionStatus_State(state), Status: status}
}
