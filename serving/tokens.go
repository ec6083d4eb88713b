package serving

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/filewatch"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// WatchTokens returns a function for [Options.Authorize] that accepts the tokens in a file, one a line.
// It ignores blank lines, lines that start with #, and the spaces around a token.
//
// Until ctx ends, the file is read again when it changes. A line that is an error now is then
// logged and left out, so an empty file lets nobody in. While the file cannot be read, its last tokens stay.
// A nil log is slog.Default.
func WatchTokens(ctx context.Context, path string, log *slog.Logger) (authorize func(token string) bool, err error) {
	var digests atomic.Pointer[[][sha256.Size]byte]
	var known []string // the last tokens that were read without fault
	err = filewatch.Watch(ctx, cmp.Or(log, slog.Default()), func(texts [][]byte) error {
		tokens, err := parseTokens(string(texts[0]), known)
		if err == nil {
			known = tokens
		}
		digests.Store(new(xslices.Map(tokens, digest)))
		return err
	}, path)
	if err != nil {
		return nil, err
	}
	// Digests have one length, and all are compared, so the time tells nothing about a token.
	return func(token string) bool {
		given, matches := digest(token), 0
		for _, accepted := range *digests.Load() {
			matches |= subtle.ConstantTimeCompare(given[:], accepted[:])
		}
		return matches == 1
	}, nil
}

func digest(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

// unguessable is the length from which the start of a token is a secret too.
const unguessable = 16

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parseTokens returns the good tokens, and the first fault. An error never quotes a line.
func parseTokens(text string, known []string) (tokens []string, err error) {
	lines := strings.Split(lineEnds.Replace(text), "\n")
	for i, line := range lines {
		token := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) // Joined files have several marks.
		startsAnother := func(other string) bool { return len(other) > len(token) && strings.HasPrefix(other, token) }
		switch {
		case token == "" || token[0] == '#':
		case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
			err = cmp.Or(err, fmt.Errorf("line %d is no token: it has a space inside, or a character that is not printable ASCII", i+1))
		case i == len(lines)-1 && !slices.Contains(known, token) && (len(token) < unguessable || slices.ContainsFunc(known, startsAnother)):
			err = cmp.Or(err, fmt.Errorf("line %d may be the start of a token that was cut off; end it with a line break, or use a new token of %d characters or more", i+1, unguessable))
		default:
			tokens = append(tokens, token)
		}
	}
	if len(tokens) == 0 {
		err = cmp.Or(err, errors.New("it has no token, so no request would be answered"))
	}
	return tokens, err
}

// RequireToken returns a handler that refuses what [NewHandler] would refuse for its token, and gives the
// rest to next. Use it for pages that you serve beside the models, such as the metrics.
func RequireToken(m *Manager, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := m.unmade()
		if err == nil {
			err = m.door().Authorize(r.Header)
		}
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		e := newExchange(m, w)
		defer e.close()
		e.refuse(r, err)
	})
}
