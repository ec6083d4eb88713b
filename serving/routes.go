package serving

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// An answerer appends the JSON of a good answer to the exchange.
type answerer func(e *exchange, ctx context.Context) error

// serverRoutes are the paths that are about no model. They take any method.
var serverRoutes = map[string]answerer{
	"/healthz": (*exchange).health,
	"/readyz":  (*exchange).readiness,
}

// A route is a request about a model. That of GET also takes HEAD.
type route struct {
	method string
	suffix string // of the path, after the model and its version or label
	answer answerer
}

var modelRoutes = []route{
	{http.MethodGet, "", (*exchange).status},
	{http.MethodGet, "/metadata", onVersion((*exchange).metadata)},
	{http.MethodPost, ":predict", onVersion((*exchange).predict)},
	{http.MethodPost, ":classify", onVersion((*exchange).classify)},
	{http.MethodPost, ":regress", onVersion((*exchange).regress)},
}

// onVersion answers from the version that the request names, under the manager's limits.
func onVersion(answer func(*exchange, context.Context, wire.Call) error) answerer {
	return func(e *exchange, ctx context.Context) error {
		return e.manager.Use(ctx, e.target, func(ctx context.Context, v *Version) error {
			return answer(e, ctx, wire.Call{Version: v, TensorBytes: e.manager.options.Limits.TensorBytes})
		})
	}
}

// findRoute ignores the case of all but names and labels, as TensorFlow Serving does.
func findRoute(r *http.Request) (route, Target, error) {
	path, method := r.URL.EscapedPath(), r.Method
	const root = "/v1/"
	if len(path) < len(root) || !strings.EqualFold(path[:len(root)], root) {
		return route{}, Target{}, wire.Errorf(tf.NotFound, "there is nothing at %.200s; models are at /v1/models/NAME", path)
	}
	if method == http.MethodHead {
		method = http.MethodGet
	}
	path = path[len(root):]
	for _, route := range modelRoutes {
		if end := len(path) - len(route.suffix); route.method == method && end >= 0 && strings.EqualFold(path[end:], route.suffix) {
			if target, ok := parseTarget(path[:end]); ok {
				return route, target, nil
			}
		}
	}
	known := xslices.Map(modelRoutes, func(r route) string { return r.method + " MODEL" + r.suffix })
	return route{}, Target{}, wire.Errorf(tf.InvalidArgument,
		"Malformed request: %.20s %.200s; expected one of %s, where MODEL is /v1/models/NAME[/versions/N|/labels/LABEL]",
		r.Method, r.URL.Path, strings.Join(known, ", "))
}

// parseTarget reads models/NAME[/versions/N|/labels/LABEL], whose escapes are valid.
func parseTarget(path string) (target Target, ok bool) {
	parts := strings.SplitN(path, "/", 5)
	if len(parts) != 2 && len(parts) != 4 || !strings.EqualFold(parts[0], "models") || strings.Contains(path, ":") {
		return target, false
	}
	target.Model, _ = url.PathUnescape(parts[1])
	switch {
	case len(parts) == 2:
		return target, true
	case strings.EqualFold(parts[2], "versions"):
		number, err := strconv.ParseUint(parts[3], 10, 63)
		target.Version = new(int64(number))
		return target, err == nil
	case strings.EqualFold(parts[2], "labels"):
		target.Label, _ = url.PathUnescape(parts[3])
		return target, target.Label != ""
	}
	return target, false
}
