package serving_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/promise"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
)

// rewrite changes a watched file, and waits on synctest's clock until that counts.
func rewrite(t *testing.T, path, text string) {
	check(t, os.WriteFile(path, []byte(text), 0o600))
	time.Sleep(2 * time.Second)
	synctest.Wait()
}

func TestTokenFilesAsPeopleSaveThem(t *testing.T) {
	const long = "0123456789abcdef"
	for text, want := range map[string]string{
		"alpha\nbravo\n":                          "alpha bravo",
		"\ufeffalpha\r\n\r\n  bravo\t\r\n":        "alpha bravo",
		"alpha\rbravo\r":                          "alpha bravo",
		"\ufeffalpha\n\ufeffbravo\u00a0\n":        "alpha bravo",
		"\xff\xfea\x00l\x00p\x00h\x00a\x00\n\x00": "alpha",
		"# the team\n#bravo\nalpha\n" + long:      "alpha " + long,
		"":                                        "has no token",
		" \n# nobody\n":                           "has no token",
		"alpha\nBearer bravo\n":                   "line 2 is no token",
		"alpha\x00\n":                             "line 1 is no token",
		"alpha\nbravo":                            "line 2 may be the start",
	} {
		path := filepath.Join(t.TempDir(), "tokens")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		authorize, err := serving.WatchTokens(t.Context(), path, new(servingtest.Log).Logger())
		if err != nil {
			if message := err.Error(); !strings.Contains(message, want) || strings.Contains(message, "alpha") || strings.Contains(message, "bravo") {
				t.Errorf("%q gives %v, want %s", text, err, want)
			}
			continue
		}
		tries := []string{"", " ", "alph", "alpha", "Alpha", "alphas", "bravo", "#bravo", "# the team", long}
		if got := strings.Join(slices.DeleteFunc(tries, func(token string) bool { return !authorize(token) }), " "); got != want {
			t.Errorf("%q accepts %q, want %q", text, got, want)
		}
	}
}

func TestNoStateOfATokenFileLetsAStrangerIn(t *testing.T) {
	const first, second = "team-production-key-5f3a9c0d11e2", "team-production-key-b7e4410c9a3f"
	const whole = first + "\n" + second + "\n"
	synctest.Test(t, func(t *testing.T) {
		path, log := filepath.Join(t.TempDir(), "tokens"), new(servingtest.Log)
		rewrite(t, path, whole)
		authorize, err := serving.WatchTokens(t.Context(), path, log.Logger())
		check(t, err)
		for cut := range len(whole) {
			rewrite(t, path, whole[:cut])
			for _, token := range []string{first, second} {
				for end := range len(token) + 1 {
					if want := end == len(token) && strings.Contains(whole[:cut], token); authorize(token[:end]) != want {
						t.Fatalf("with the file %q, %q is accepted: %v", whole[:cut], token[:end], !want)
					}
				}
			}
			rewrite(t, path, whole)
		}
		check(t, os.Remove(path))
		if time.Sleep(time.Minute); !authorize(first) || authorize("") {
			t.Error("the tokens do not stay while their file is missing")
		}
		if rewrite(t, path, "a bad line\n"+second+"\n"); authorize(first) || !authorize(second) {
			t.Error("a bad line keeps a token from being withdrawn, or another from working")
		}
		if text := log.String(); strings.Contains(text, "team") || !strings.Contains(text, "line 1 is no token") {
			t.Errorf("the log must have the faults and no token:\n%s", text)
		}
	})
}

// unread is a body that must not be read.
type unread struct{ t *testing.T }

func (u unread) Read([]byte) (int, error) {
	u.t.Error("the body was read")
	return 0, io.EOF
}

func TestEveryRouteButTheProbesNeedsAToken(t *testing.T) {
	log := new(servingtest.Log)
	m := newManager(t, serving.Options{Logger: log.Logger(), Authorize: func(token string) bool { return token == "secret" }},
		serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1)})
	mux := http.NewServeMux()
	mux.Handle("/", serving.NewHandler(m))
	mux.Handle("/metrics", serving.RequireToken(m, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	for _, route := range append(promise.Read(t, "../api/routes.txt"), "GET /metrics", "GET /other", "GET /healthz/more", "PUT /embed", "GET /v1/models/absent") {
		method, path, _ := strings.Cut(route, " ")
		if method == "gRPC" {
			continue
		}
		for header, good := range map[string]bool{
			"": false, "Bearer": false, "Bearer ": false, "secret": false, "Basic secret": false, "Bearer secret2": false,
			"Bearer secret": true, "bearer  secret ": true,
		} {
			request, response := httptest.NewRequest(method, path, strings.NewReader("{}")), httptest.NewRecorder()
			request.URL.RawQuery += "&access_token=secret"
			if request.Header.Set("Authorization", header); !good {
				request.Body = io.NopCloser(unread{t})
			}
			mux.ServeHTTP(response, request)
			refused := response.Code == http.StatusUnauthorized && response.Header().Get("WWW-Authenticate") == "Bearer"
			if want := !good && path != "/healthz" && path != "/readyz"; refused != want || strings.Contains(response.Body.String(), "secret") {
				t.Errorf("%s with %q gives %d %s", route, header, response.Code, response.Body)
			}
		}
	}
	if body := send(m, post("/v1/embeddings", "{}")).Body.String(); !strings.HasPrefix(body, `{"error":{"message":`) {
		t.Errorf("OpenAI's clients get %s", body)
	}
	if text := log.String(); strings.Contains(text, "secret") || !strings.Contains(text, "code=UNAUTHENTICATED") {
		t.Errorf("the log must have the refusals and no token:\n%s", text)
	}
	wantFactor(t, m, latest, 1) // The program's own calls need none.
}

func TestARefusalComesBeforeTheBody(t *testing.T) {
	m := newManager(t, serving.Options{Authorize: func(string) bool { return false }})
	server := httptest.NewServer(serving.NewHandler(m))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\n")
	check(t, err)
	if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || response.StatusCode != http.StatusUnauthorized {
		t.Errorf("got %v, %v", response, err)
	}

	// An HTTP/2 client stops sending, so its answer must end without the rest of the body.
	second := httptest.NewUnstartedServer(serving.NewHandler(newManager(t, serving.Options{
		Authorize: func(string) bool { return false }, Limits: serving.Limits{TransferTimeout: time.Hour},
	})))
	second.EnableHTTP2 = true
	second.StartTLS()
	defer second.Close()
	second.Client().Timeout = time.Minute
	body, never := io.Pipe()
	defer never.Close()
	response, err := second.Client().Post(second.URL+"/v1/models/m:predict", "", body)
	check(t, err)
	defer response.Body.Close()
	if text, err := io.ReadAll(response.Body); err != nil || response.ProtoMajor != 2 || !strings.Contains(string(text), "no token") {
		t.Errorf("%s gives %s, %v", response.Proto, text, err)
	}
}

func TestOnlyWholeCertificatesReplaceThoseInUse(t *testing.T) {
	old, fresh, issuer := servingtest.NewIdentity(t), servingtest.NewIdentity(t), servingtest.NewIdentity(t)
	synctest.Test(t, func(t *testing.T) {
		dir, log := t.TempDir(), new(servingtest.Log)
		certFile, keyFile := filepath.Join(dir, "cert"), filepath.Join(dir, "key")
		rewrite(t, certFile, "\ufeff"+strings.ReplaceAll(string(old.Certificate), "\n", "\r\n"))
		rewrite(t, keyFile, string(old.Key))
		config, err := serving.WatchTLS(t.Context(), certFile, keyFile, serving.TLSOptions{Logger: log.Logger()})
		check(t, err)
		want := func(when string, id servingtest.Identity, links int) {
			t.Helper()
			got, err := config.GetCertificate(nil)
			pair, pairErr := tls.X509KeyPair(id.Certificate, id.Key)
			if check(t, errors.Join(err, pairErr)); !got.Leaf.Equal(pair.Leaf) || len(got.Certificate) != links {
				t.Errorf("%s, the wrong chain is shown", when)
			}
		}
		rewrite(t, keyFile, string(fresh.Key))
		want("with only the key replaced", old, 1)
		chain := string(fresh.Certificate) + string(issuer.Certificate)
		for _, cut := range []int{0, 40, len(fresh.Certificate) + 3, len(chain) - 40} {
			rewrite(t, certFile, chain[:cut])
			want(fmt.Sprint("with the chain cut at ", cut), old, 1)
		}
		rewrite(t, certFile, chain)
		want("with both replaced", fresh, 2)
		if text := log.String(); strings.Count(text, "level=ERROR") != 5 {
			t.Errorf("each of five faults must be logged:\n%s", text)
		}
	})
}

func TestTheAuthoritiesOfClientsCanChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, first, second := servingtest.NewIdentity(t), servingtest.NewIdentity(t), servingtest.NewIdentity(t)
		both, authorities := filepath.Join(t.TempDir(), "both"), filepath.Join(t.TempDir(), "authorities")
		rewrite(t, both, string(server.Key)+string(server.Certificate))
		rewrite(t, authorities, string(first.Certificate))
		config, err := serving.WatchTLS(t.Context(), both, both, serving.TLSOptions{ClientCAFile: authorities, Logger: new(servingtest.Log).Logger()})
		check(t, err)
		admits := func(client servingtest.Identity) bool {
			chain := []*x509.Certificate{server.Trusted(t, client).Certificates[0].Leaf}
			return config.VerifyConnection(tls.ConnectionState{PeerCertificates: chain}) == nil
		}
		if rewrite(t, authorities, ""); !admits(first) || admits(second) || config.VerifyConnection(tls.ConnectionState{}) == nil {
			t.Error("an empty file must leave the authorities as they were")
		}
		if rewrite(t, authorities, string(second.Certificate)); admits(first) || !admits(second) {
			t.Error("the new authority does not replace the old")
		}
	})
}
