package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/tfgopher/tfgopher/internal/testing/promise"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
	"github.com/tfgopher/tfgopher/serving/kerasformat"
)

func TestPromisedRoutesAnswer(t *testing.T) {
	versions := t.TempDir()
	succeed(t, os.CopyFS(filepath.Join(versions, "1"), os.DirFS(filepath.Join(reference.Model(t, "half_plus_two_tf1"), "model"))))
	manager, err := serving.NewManager(serving.Options{Formats: []serving.Format{kerasformat.Format{}}, Logger: slog.New(slog.DiscardHandler)})
	succeed(t, err)
	defer manager.Close()
	var models []serving.ModelConfig
	for name, path := range map[string]string{"m": versions, "embedder": tinymodels.Dir(t, "bert-sentences"), "reranker": tinymodels.Dir(t, "bert-reranker")} {
		models = append(models, serving.ModelConfig{Name: name, Path: path, Labels: map[string]int64{"stable": 1}})
	}
	succeed(t, manager.Configure(t.Context(), models...))
	bodies := map[string]string{
		"":         `{"input": "a", "inputs": "a", "query": "a", "texts": ["b"]}`, // for the text routes
		"predict":  `{"instances": [1]}`,
		"classify": `{"signature_name": "classify_x_to_y", "examples": [{"x": 1.0}]}`,
		"regress":  `{"signature_name": "regress_x_to_y", "examples": [{"x": 1.0}]}`,
	}
	server := grpc.NewServer()
	defer server.Stop()
	servinggrpc.Register(server, manager, servinggrpc.Options{})
	for _, route := range promise.Read(t, "../../api/routes.txt") {
		method, path, _ := strings.Cut(route, " ")
		if method == "gRPC" {
			service, name, _ := strings.Cut(path, "/")
			if !slices.ContainsFunc(server.GetServiceInfo()[service].Methods, func(m grpc.MethodInfo) bool { return m.Name == name }) {
				t.Errorf("%s is not served", route)
			}
			continue
		}
		_, verb, _ := strings.Cut(path, ":")
		verb, _, _ = strings.Cut(verb, "?")
		response := httptest.NewRecorder()
		serving.NewHandler(manager).ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(bodies[verb])))
		if response.Code != http.StatusOK {
			t.Errorf("%s: status %d, %s", route, response.Code, response.Body)
		}
	}
}
