package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const maxRedirects = 10

// A client asks the hub about one model.
type client struct {
	settings
	repo      string
	transport *http.Transport
	display   display
}

func newClient(s settings, repo string, progress io.Writer) *client {
	// Without compression, sizes and ranges count the file's own bytes.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true}
	return &client{s, repo, transport, newDisplay(progress, s.quiet)}
}

func (c *client) close() { c.transport.CloseIdleConnections() }

// RoundTrip adds the token to a request for the endpoint. It is in no request that
// net/http knows of, so a redirect cannot pass it on.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.token != "" && origin(request.URL) == origin(c.endpoint) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.transport.RoundTrip(request)
}

func origin(u *url.URL) [3]string {
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])}
}

func (c *client) address(revision, name string) string {
	return c.endpoint.String() + "/" + c.repo + "/resolve/" + url.PathEscape(revision) + (&url.URL{Path: "/" + name}).EscapedPath()
}

// send follows redirects, until enough, if that is not nil, accepts one as the answer.
func (c *client) send(ctx context.Context, method, address string, header http.Header, enough func(*http.Response) bool) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("User-Agent", "tfgopher")
	var refusal error
	response, err := (&http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		switch {
		case enough != nil && enough(next.Response):
			return http.ErrUseLastResponse
		case len(via) > maxRedirects:
			refusal = fmt.Errorf("the hub redirects more than %d times", maxRedirects)
		case c.endpoint.Scheme == "https" && next.URL.Scheme != "https":
			refusal = errors.New("the hub redirects to an address that is not https")
		}
		return refusal
	}}).Do(request)
	if refusal != nil {
		return nil, refusal
	}
	if failed, ok := errors.AsType[*url.Error](err); ok { // Its address may be signed, so it is left out.
		return nil, passingError{fmt.Errorf("the hub at %s cannot be reached: %w", c.endpoint.Host, cmp.Or(context.Cause(ctx), failed.Err))}
	}
	return response, err
}

// A passingError is one that another try may not meet.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// pauses come between the tries of a request.
var pauses = []time.Duration{250 * time.Millisecond, time.Second, 3 * time.Second}

// persist calls try until it fails for good, or too often in a row without advancing.
func persist(ctx context.Context, try func() (advanced bool, err error)) error {
	for failures := 0; ; failures++ {
		advanced, err := try()
		if advanced {
			failures = 0
		}
		if _, passing := errors.AsType[passingError](err); !passing || failures == len(pauses) || ctx.Err() != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pauses[failures]):
		}
	}
}

var errNoFile = errors.New("the hub has no such file")

func (c *client) refusal(response *http.Response) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	access := "set HF_TOKEN to a token that may read it"
	if c.token != "" {
		access = "the token that was sent may not read it"
	}
	switch {
	case code == "RevisionNotFound":
		return missingError{errors.New("the model has no such revision")}
	case code == "GatedRepo":
		return fmt.Errorf("the model is gated: accept its terms on the hub, and use your own token (%s)", access)
	case code == "RepoNotFound" || status == http.StatusUnauthorized:
		return missingError{fmt.Errorf("the hub has no such model, or it is private: %s", access)}
	case status == http.StatusNotFound:
		return errNoFile
	}
	err := fmt.Errorf("the hub at %s answered %d %s", c.endpoint.Host, status, http.StatusText(status))
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return passingError{err}
	}
	return err
}

// A remoteFile is what the hub says of a file.
type remoteFile struct {
	name, address string
	commit, etag  string
	size          int64 // -1 if unknown
}

// head asks about a file once. The commit may be known even if there is no such file.
func (c *client) head(ctx context.Context, revision, name string, patience time.Duration) (remoteFile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it did not answer in %v", patience))
	defer cancel()
	f := remoteFile{name: name, address: c.address(revision, name), size: -1}
	// The hub describes a file in the redirect that leads to it. What stores the file has an ETag of its own.
	note := func(response *http.Response) bool {
		f.commit, f.etag = cmp.Or(f.commit, response.Header.Get("X-Repo-Commit")), cmp.Or(f.etag, response.Header.Get("X-Linked-Etag"))
		if size, err := strconv.ParseUint(response.Header.Get("X-Linked-Size"), 10, 63); err == nil {
			f.size = int64(size)
		}
		return f.etag != "" && f.size >= 0
	}
	response, err := c.send(ctx, http.MethodHead, f.address, http.Header{}, note)
	if err != nil {
		return f, err
	}
	defer response.Body.Close()
	described := note(response)
	if status := response.StatusCode; status != http.StatusOK && (!described || status >= 400) {
		return f, c.refusal(response)
	}
	if f.size < 0 {
		f.size = response.ContentLength
	}
	f.etag = strings.Trim(strings.TrimPrefix(cmp.Or(f.etag, response.Header.Get("ETag")), "W/"), `"`)
	return f, nil
}

func (c *client) headPersistently(ctx context.Context, revision, name string) (f remoteFile, err error) {
	err = persist(ctx, func() (bool, error) {
		f, err = c.head(ctx, revision, name, c.headTimeout)
		return false, err
	})
	return f, err
}

// describe returns what is needed to download a file.
func (c *client) describe(ctx context.Context, commit, name string) (remoteFile, error) {
	f, err := c.headPersistently(ctx, commit, name)
	switch {
	case err != nil:
	case !etagPattern.MatchString(f.etag):
		err = fmt.Errorf("the hub gives it the ETag %.100q, which cannot name a file", f.etag)
	case f.size > maxSmallFile && !holdsWeights(name):
		err = tooLarge(f.size)
	}
	return f, err
}

// resolve returns the commit that a revision stands for. With a cached copy to turn to, it does not wait long.
func (c *client) resolve(ctx context.Context, revision string, cached bool) (string, error) {
	const probe = "config.json"
	var f remoteFile
	var err error
	switch {
	case cached && commitPattern.MatchString(revision):
		return revision, nil
	case cached:
		f, err = c.head(ctx, revision, probe, min(c.headTimeout, updatePatience))
	default:
		f, err = c.headPersistently(ctx, revision, probe)
	}
	switch noFile := errors.Is(err, errNoFile); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case (err == nil || noFile) && commitPattern.MatchString(f.commit):
		return f.commit, nil
	case noFile:
		return "", missingError{fmt.Errorf("the hub has no such model or revision, or it has no %s", probe)}
	case err == nil:
		return "", fmt.Errorf("%s does not answer as a hub does: it names no commit", c.endpoint.Host)
	}
	return "", err
}
