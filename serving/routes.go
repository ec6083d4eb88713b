package serving

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// A routeHandler puts a good answer into the exchange.
type routeHandler func(e *exchange, ctx context.Context) error

// probes are the paths that are about no model. They take any method, and are neither traced nor logged.
var probes = map[string]struct {
	answer     routeHandler
	needsToken bool
}{
	"/healthz": {(*exchange).health, false},
	"/readyz":  {(*exchange).readiness, false},
	"/health":  {(*exchange).readiness, true}, // Text Embeddings Inference's
}

// A route is a request about a model. That of GET also takes HEAD.
type route struct {
	method  string
	suffix  string // of the path, after the model and its version or label
	limited bool   // it takes one of the model's slots
	answer  routeHandler

	appendError errorForm
	task        *textTask // by which the model is found, if the path names none
	namesModel  bool      // in the body, which decides if several models do the task
}

// name is that of the route's spans.
func (r route) name() string { return cmp.Or(strings.TrimLeft(r.suffix, ":/"), r.method, "unknown") }

var (
	embeddingsRoute = onText("/embeddings", (*exchange).openAIEmbeddings, appendOpenAIError)
	embedRoute      = onText("/embed", (*exchange).teiEmbed, appendTEIError)
	rerankRoute     = onText("/rerank", (*exchange).teiRerank, appendTEIError)
	classesRoute    = onText("/predict", (*exchange).teiPredict, appendTEIError)
)

// unnamedRoutes are the paths of other APIs that name no model.
var unnamedRoutes = map[string]route{
	"/v1/models":     {method: http.MethodGet, answer: (*exchange).openAIModels},
	"/v1/embeddings": embeddingsRoute.forAnyModel(&embedding, true),
	"/embeddings":    embeddingsRoute.forAnyModel(&embedding, true),
	"/embed":         embedRoute.forAnyModel(&embedding, false),
	"/rerank":        rerankRoute.forAnyModel(&reranking, false),
	"/predict":       classesRoute.forAnyModel(&classification, false),
}

func onText(suffix string, answer func(*exchange, context.Context, wire.Call) error, form errorForm) route {
	r := onVersion(http.MethodPost, suffix, answer)
	r.appendError = form
	return r
}

func (r route) forAnyModel(task *textTask, namesModel bool) route {
	r.task, r.namesModel = task, namesModel
	return r
}

// The first of the modelRoutes whose suffix fits is taken.
var modelRoutes = []route{
	onVersion(http.MethodGet, "/metadata", (*exchange).metadata),
	onVersion(http.MethodPost, ":predict", (*exchange).predict),
	onVersion(http.MethodPost, ":classify", (*exchange).classify),
	onVersion(http.MethodPost, ":regress", (*exchange).regress),
	embeddingsRoute, embedRoute, rerankRoute, classesRoute,
	{method: http.MethodGet, answer: (*exchange).status},
}

// onVersion makes a route that answers from the version that the request names, under the manager's limits.
func onVersion(method, suffix string, answer func(*exchange, context.Context, wire.Call) error) route {
	return route{method: method, suffix: suffix, limited: true, answer: func(e *exchange, ctx context.Context) error {
		return e.admission.use(ctx, e.target, e.request, func(ctx context.Context, v *Version) error {
			e.response.writer.Header()[door.VersionHeader] = v.label[:]
			return answer(e, ctx, v.call())
		})
	}}
}

// call returns the version as one that answers messages.
func (v *Version) call() wire.Call {
	limits := v.model.manager.options.Limits
	return wire.Call{Version: v, TensorBytes: limits.TensorBytes, AnswerBytes: limits.AnswerBytes}
}

// findRoute ignores the case of all but names and labels, as TensorFlow Serving does.
func findRoute(r *http.Request) (route, Target, error) {
	path, method := r.URL.EscapedPath(), r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if route, ok := unnamedRoutes[path]; ok && route.method == method {
		return route, Target{}, nil
	} else if ok {
		return route, Target{}, wire.Errorf(tf.InvalidArgument, "Malformed request: %s takes %s, not %.20s", path, route.method, r.Method)
	}
	const root = "/v1/"
	if len(path) < len(root) || !strings.EqualFold(path[:len(root)], root) {
		return route{}, Target{}, wire.Errorf(tf.NotFound, "there is nothing at %.200s; models are at /v1/models/NAME", path)
	}
	path = path[len(root):]
	// A name may hold a colon, but a path that ends in :predict is that route whatever the method.
	for _, route := range modelRoutes {
		if end := len(path) - len(route.suffix); end >= 0 && strings.EqualFold(path[end:], route.suffix) {
			if target, ok := parseTarget(path[:end]); ok && route.method == method {
				return route, target, nil
			} else if ok {
				break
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
	if len(parts) != 2 && len(parts) != 4 || !strings.EqualFold(parts[0], "models") {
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
