package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

// NewREST returns a client for the server at a URL, such as "http://localhost:8501". A path in it comes
// before /v1/models. A nil httpClient is like Go's default one, with connections for many callers.
func NewREST(baseURL string, httpClient *http.Client, options Options) (*Client, error) {
	// The URL is left out of the error, since it may hold a password.
	u, err := url.Parse(baseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(baseURL, "?#") {
		return nil, tf.Errorf(tf.InvalidArgument, "the server's URL must be like http://localhost:8501 or https://HOST/PATH, with no query")
	}
	if options, err = options.withDefaults(); err != nil {
		return nil, err
	}
	if httpClient == nil {
		httpClient = defaultHTTPClient()
	}
	return &Client{protocol: &overREST{strings.TrimRight(baseURL, "/"), httpClient, options}, options: options}, nil
}

// Go's default transport keeps two idle connections to a host, so further callers would each dial anew.
var defaultHTTPClient = sync.OnceValue(func() *http.Client {
	transport, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultClient
	}
	transport = transport.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &http.Client{Transport: transport}
})

type overREST struct {
	base    string
	http    *http.Client
	options Options
}

func pathOf(target Target) string {
	path := "/v1/models/" + url.PathEscape(target.Model)
	if target.Version != nil {
		return path + "/versions/" + strconv.FormatInt(*target.Version, 10)
	} else if target.Label != "" {
		return path + "/labels/" + url.PathEscape(target.Label)
	}
	return path
}

// exchange sends one request, and returns the body and header of a good answer.
func (r *overREST) exchange(ctx context.Context, method, path string, body []byte) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, tf.Errorf(tf.InvalidArgument, "%w", err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if r.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.options.Token)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return nil, nil, brokenOff(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, statusError(response)
	}
	limit := r.options.AnswerBytes
	if response.ContentLength > limit {
		return nil, nil, tooLarge(limit)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, min(limit, math.MaxInt64-1)+1))
	if err != nil {
		return nil, nil, brokenOff(ctx, fmt.Errorf("reading the answer: %w", err))
	} else if int64(len(answer)) > limit {
		return nil, nil, tooLarge(limit)
	}
	return answer, response.Header, nil
}

// brokenOff gives a code to an error of the transport. Unless trying again cannot help, that is Unavailable, as in gRPC.
func brokenOff(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ended(ctx, err)
	}
	code := tf.Unavailable
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if _, network := errors.AsType[*net.OpError](err); !network && errors.Is(err, context.DeadlineExceeded) {
		code = tf.DeadlineExceeded // the http.Client's Timeout
	} else if untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		code = tf.FailedPrecondition
	}
	return tf.Errorf(code, "%w", err)
}

// statusCodes inverts TensorFlow Serving's table, and adds what proxies answer.
var statusCodes = map[int]tf.Code{
	http.StatusBadRequest:            tf.InvalidArgument,
	http.StatusUnauthorized:          tf.Unauthenticated,
	http.StatusForbidden:             tf.PermissionDenied,
	http.StatusNotFound:              tf.NotFound,
	http.StatusRequestTimeout:        tf.DeadlineExceeded,
	http.StatusConflict:              tf.Aborted,
	http.StatusRequestEntityTooLarge: tf.ResourceExhausted,
	http.StatusTooManyRequests:       tf.ResourceExhausted,
	499:                              tf.Canceled,
	http.StatusInternalServerError:   tf.Internal,
	http.StatusNotImplemented:        tf.Unimplemented,
	http.StatusBadGateway:            tf.Unavailable,
	http.StatusServiceUnavailable:    tf.Unavailable,
	http.StatusGatewayTimeout:        tf.DeadlineExceeded,
}

func statusError(response *http.Response) error {
	const longest = 64 << 10
	body, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // The status says enough without it.
	var answer struct{ Error string }
	if json.Unmarshal(body, &answer) != nil || answer.Error == "" {
		answer.Error = fmt.Sprintf("status %d with the body %.200q", response.StatusCode, bytes.TrimSpace(body))
	}
	return failure(cmp.Or(statusCodes[response.StatusCode], tf.UnknownFailure), answer.Error)
}

func (r *overREST) metadata(ctx context.Context, target Target) (*servingpb.ModelSpec, *servingpb.SignatureDefMap, error) {
	body, _, err := r.exchange(ctx, http.MethodGet, pathOf(target)+"/metadata", nil)
	if err != nil {
		return nil, nil, err
	}
	var parts struct {
		Spec     json.RawMessage `json:"model_spec"`
		Metadata struct {
			Signatures json.RawMessage `json:"signature_def"`
		}
	}
	spec, signatures, lenient := &servingpb.ModelSpec{}, &servingpb.SignatureDefMap{}, protojson.UnmarshalOptions{DiscardUnknown: true}
	if err := cmp.Or(json.Unmarshal(body, &parts), lenient.Unmarshal(parts.Spec, spec), lenient.Unmarshal(parts.Metadata.Signatures, signatures)); err != nil {
		return nil, nil, unreadable("metadata", fmt.Errorf("%w, in %.100q", err, body))
	}
	return spec, signatures, nil
}
