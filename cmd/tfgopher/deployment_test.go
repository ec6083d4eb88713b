package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/mockbucket"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

type probe struct {
	HTTPGet struct{ Path, Port, Scheme string }
}

type pod struct {
	TerminationGracePeriodSeconds int
	Containers                    []struct {
		Args  []string
		Ports []struct {
			Name          string
			ContainerPort int
		}
		StartupProbe, ReadinessProbe, LivenessProbe probe
		Lifecycle                                   struct {
			PreStop struct{ Exec struct{ Command []string } }
		}
		VolumeMounts []struct{ Name, MountPath string }
	}
}

// readManifests returns the example's pod, and the files of its ConfigMap.
func readManifests(t *testing.T) (p pod, configMap map[string]string) {
	for decoder := yaml.NewDecoder(bytes.NewReader(fixture.ReadFile(t, "../../examples/deployment/kubernetes.yaml"))); ; {
		var plain any
		err := decoder.Decode(&plain)
		if err == io.EOF {
			return p, configMap
		}
		must(t, err)
		text, err := json.Marshal(plain) // JSON matches fields whatever their case.
		must(t, err)
		var object struct {
			Kind string
			Data map[string]string
			Spec struct{ Template struct{ Spec pod } }
		}
		switch must(t, json.Unmarshal(text, &object)); object.Kind {
		case "Deployment":
			p = object.Spec.Template.Spec
		case "ConfigMap":
			configMap = object.Data
		}
	}
}

// This runs the image's entry point with the pod's arguments and volumes, but on loopback.
func TestTheDeploymentFilesRunAServer(t *testing.T) {
	p, configMap := readManifests(t)
	container, dockerfile := p.Containers[0], string(fixture.ReadFile(t, "../../examples/deployment/Dockerfile"))
	var entryPoint []string
	must(t, json.Unmarshal([]byte(regexp.MustCompile(`(?m)^ENTRYPOINT (.*)$`).FindStringSubmatch(dockerfile)[1]), &entryPoint))
	if entryPoint[1] != "serve" {
		t.Fatalf("the entry point is %q", entryPoint)
	}

	root, identity := t.TempDir(), servingtest.NewIdentity(t)
	volumes := map[string]map[string]string{
		"tls": {"tls.crt": string(identity.Certificate), "tls.key": string(identity.Key)}, "tokens": {"tokens": "made-up\n"}, "traffic": configMap,
	}
	for _, mount := range container.VolumeMounts {
		must(t, os.MkdirAll(root+mount.MountPath, 0o700))
		for name, content := range volumes[mount.Name] {
			must(t, os.WriteFile(filepath.Join(root, mount.MountPath, name), []byte(content), 0o600))
		}
	}
	mockbucket.Start(t).PutFolder("digits/1", exportDouble(t, filepath.Join(t.TempDir(), "1")))
	args := entryPoint[2:]
	for _, arg := range container.Args {
		args = append(args, strings.Replace(arg, "=/", "="+root+"/", 1))
	}
	address, _ := startServe(t, append(args, "--address=127.0.0.1", "--port=0")...)

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: identity.Trusted(t), DisableKeepAlives: true}}
	wantStatus := func(scheme, path, token string, want int) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.ToLower(scheme)+"://"+address+path, nil)
		if must(t, err); token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := client.Do(request)
		must(t, err)
		if must(t, response.Body.Close()); response.StatusCode != want {
			t.Errorf("%s gives %s, want %d", request.URL, response.Status, want)
		}
	}
	ports := map[string]int{}
	for _, port := range container.Ports {
		ports[port.Name] = port.ContainerPort
	}
	for _, probe := range []probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		if wantStatus(probe.HTTPGet.Scheme, probe.HTTPGet.Path, "", http.StatusOK); ports[probe.HTTPGet.Port] != 8501 {
			t.Errorf("the probe %+v is not on the REST port", probe)
		}
	}
	wantStatus("https", "/v1/models/digits", "", http.StatusUnauthorized)
	wantStatus("https", "/v1/models/digits/versions/1", "made-up", http.StatusOK)

	flags := newServeCommand().Flags()
	must(t, flags.Parse(args))
	grpcPort, _ := flags.GetUint16("port")
	if ports["grpc"] != int(grpcPort) || flags.Changed("rest_api_port") || !strings.Contains(dockerfile, "EXPOSE 8500 8501") {
		t.Errorf("the ports %v are not the command's", ports)
	}
	timeout, _ := flags.GetUint32("rest_api_timeout_in_ms")
	if sleep, err := strconv.Atoi(container.Lifecycle.PreStop.Exec.Command[1]); err != nil || p.TerminationGracePeriodSeconds <= sleep+int(timeout)/1000 {
		t.Errorf("a pod would be killed after %d s, before its requests have ended", p.TerminationGracePeriodSeconds)
	}
}
