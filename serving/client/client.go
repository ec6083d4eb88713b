package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/remote"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

// Options are the settings of a [Client]. The zero value is ready to use.
type Options struct {
	_ compat.Growable

	// Token is sent as a bearer token with each request, also on a connection without TLS.
	Token string
	// Timeout bounds a call, with all its tries, if its context has no deadline. The default is 30 s.
	Timeout time.Duration
	// Tries is how often a call is sent while the server is unavailable. The default is 5. A request
	// whose answer was lost may then run twice, so set 1 for a signature that changes its model.
	Tries int
	// Backoff is the wait after the first try. It doubles after each, up to 5 s, and every wait is
	// drawn from half to one and a half times that. The default is 100 ms.
	Backoff time.Duration
	// AnswerBytes bounds the size of an answer. The default is 256 MiB.
	AnswerBytes int64
}

const longestBackoff = 5 * time.Second

func (o Options) withDefaults() (Options, error) {
	if o.Timeout < 0 || o.Tries < 0 || o.Backoff < 0 || o.AnswerBytes < 0 {
		return o, tf.Errorf(tf.InvalidArgument, "the options Timeout, Tries, Backoff and AnswerBytes cannot be negative")
	}
	// A token often comes from a file, with the end of its line.
	if o.Token = strings.TrimSpace(o.Token); strings.ContainsFunc(o.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return o, tf.Errorf(tf.InvalidArgument, "the token must be one line of printable ASCII")
	}
	o.Timeout, o.Tries = cmp.Or(o.Timeout, 30*time.Second), cmp.Or(o.Tries, 5)
	o.Backoff, o.AnswerBytes = cmp.Or(o.Backoff, 100*time.Millisecond), cmp.Or(o.AnswerBytes, 256<<20)
	return o, nil
}

// A Target names a model, and optionally one of its versions, by number or by label.
// With neither, the server chooses the version for each call.
type Target struct {
	_ compat.Growable

	Model   string
	Version *int64
	Label   string
}

func (t Target) check() error {
	// In a URL, dots would lead to another path.
	unreachable := func(name string) bool { return name == "." || name == ".." || !utf8.ValidString(name) }
	switch {
	case t.Model == "" || unreachable(t.Model):
		return tf.Errorf(tf.InvalidArgument, "no model can have the name %q", t.Model)
	case unreachable(t.Label):
		return tf.Errorf(tf.InvalidArgument, "no version can have the label %q", t.Label)
	case t.Version != nil && t.Label != "":
		return tf.Errorf(tf.InvalidArgument, "the target has both a version and a label; give one")
	case t.Version != nil && *t.Version < 0:
		return tf.Errorf(tf.InvalidArgument, "no version can have the number %d", *t.Version)
	}
	return nil
}

// at returns the target with another version, unless that is nil.
func (t Target) at(version *int64) Target {
	if version == nil {
		return t
	}
	return Target{Model: t.Model, Version: new(*version)}
}

// A protocol is REST or gRPC. Its functions make one try.
type protocol interface {
	metadata(ctx context.Context, target Target) (*servingpb.ModelSpec, *servingpb.SignatureDefMap, error)
	// predictor returns the function that calls a signature, which was read from the target.
	predictor(target Target, d description) remote.Func
}

// A Client calls the models of one server. It is safe for concurrent use, and holds nothing to close.
type Client struct {
	_ compat.Growable

	protocol protocol
	options  Options
}

// retry calls try until it gives anything but Unavailable, or the tries or the time are spent.
func (c *Client) retry(ctx context.Context, try func(ctx context.Context) error) error {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.options.Timeout)
		defer cancel()
	}
	deadline, _ := ctx.Deadline()
	for tries, backoff := 1, c.options.Backoff; ; tries, backoff = tries+1, max(backoff, min(2*backoff, longestBackoff)) {
		err := try(ctx)
		if !errors.Is(err, tf.Unavailable) {
			return err
		}
		wait := backoff/2 + rand.N(backoff)
		if tries == c.options.Tries || wait >= time.Until(deadline) {
			if tries == 1 {
				return err
			}
			return tf.Errorf(tf.Unavailable, "after %d tries: %w", tries, err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ended(ctx)
		}
	}
}

type reportKey struct{}

// ReportVersion returns a context whose predictions tell report which version answered, before they return.
// Over REST, TensorFlow Serving's own server does not say, and report is then not called.
func ReportVersion(ctx context.Context, report func(version int64)) context.Context {
	return context.WithValue(ctx, reportKey{}, report)
}

func reportVersion(ctx context.Context, version *int64) {
	if report, _ := ctx.Value(reportKey{}).(func(int64)); report != nil && version != nil {
		report(*version)
	}
}
