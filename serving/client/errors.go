package client

import (
	"context"
	"errors"

	"github.com/tfgopher/tfgopher/tf"
)

// A plainError has causes whose own texts would add nothing.
type plainError struct {
	text   string
	causes []error
}

func (e *plainError) Error() string   { return e.text }
func (e *plainError) Unwrap() []error { return e.causes }

// failure is the error of a call that was sent.
func failure(code tf.Code, text string, causes ...error) error {
	if code == tf.DeadlineExceeded { // A gRPC server may see the deadline pass before the context does.
		causes = append(causes, context.DeadlineExceeded)
	}
	return tf.Errorf(code, "%w", &plainError{text, causes})
}

// ended is the error for a call whose context is done.
func ended(ctx context.Context, causes ...error) error {
	code := tf.Canceled
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		code = tf.DeadlineExceeded
	}
	return failure(code, "no answer from the server: "+ctx.Err().Error(), append(causes, ctx.Err())...)
}

// unreadable is the error for an answer that breaks the protocol. The cause's code would blame the request, so it is dropped.
func unreadable(what string, cause error) error {
	text := cause.Error()
	if e, ok := errors.AsType[*tf.Error](cause); ok {
		text = e.Message
	}
	return tf.Errorf(tf.Internal, "cannot read the server's %s: %s", what, text)
}

func tooLarge(limit int64) error {
	return tf.Errorf(tf.ResourceExhausted, "the answer exceeds the limit of %d bytes; send less at once, or raise Options.AnswerBytes", limit)
}
