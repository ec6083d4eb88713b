package client

import (
	"context"
	"errors"

	"github.com/tfgopher/tfgopher/tf"
)

// A serverMessage is the server's text for an error, with causes that add nothing to that.
type serverMessage struct {
	text   string
	causes []error
}

func (m *serverMessage) Error() string   { return m.text }
func (m *serverMessage) Unwrap() []error { return m.causes }

// refused is the error for an answer that has a code.
func refused(code tf.Code, text string, causes ...error) error {
	if code == tf.DeadlineExceeded { // A gRPC server may see the deadline pass before the context does.
		causes = append(causes, context.DeadlineExceeded)
	}
	return tf.Errorf(code, "%w", &serverMessage{text, causes})
}

// ended is the error for a call whose context is done.
func ended(ctx context.Context) error {
	code := tf.Canceled
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		code = tf.DeadlineExceeded
	}
	return tf.Errorf(code, "no answer from the server: %w", ctx.Err())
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
