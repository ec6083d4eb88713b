package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultEndpoint = "https://huggingface.co"
	defaultTimeout  = 30 * time.Second
)

// settings are what the variables of Python's clients say.
type settings struct {
	cache          string
	endpoint       *url.URL
	token          string
	offline, quiet bool
	headTimeout    time.Duration // for the answer about a file
	silence        time.Duration // during a download
}

func readSettings() (settings, error) {
	s := settings{
		offline:     isTrue(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))),
		quiet:       isTrue(os.Getenv("HF_HUB_DISABLE_PROGRESS_BARS")),
		headTimeout: timeout("HF_HUB_ETAG_TIMEOUT"),
		silence:     timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
	}
	home := cmp.Or(pathIn("HF_HOME"), below(cmp.Or(pathIn("XDG_CACHE_HOME"), below(os.Getenv("HOME"), ".cache")), "huggingface"))
	if s.cache = cmp.Or(pathIn("HF_HUB_CACHE"), pathIn("HUGGINGFACE_HUB_CACHE"), below(home, "hub")); s.cache == "" {
		return s, errors.New("there is no folder for downloads: set HF_HOME or HOME")
	}
	var err error
	s.endpoint, err = url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), defaultEndpoint), "/"))
	if err != nil || s.endpoint.Host == "" || s.endpoint.Scheme != "https" && s.endpoint.Scheme != "http" {
		return s, errors.New("HF_ENDPOINT must be an http or https address") // Its value may hold a password.
	}
	if !s.offline && !isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		s.token, err = readToken(cmp.Or(pathIn("HF_TOKEN_PATH"), below(home, "token")))
	}
	return s, err
}

func readToken(path string) (string, error) {
	if token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))); token != "" {
		return token, nil
	}
	text, err := os.ReadFile(path)
	// A service's user often cannot read the home folder that its cache was filled in.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return "", fmt.Errorf("reading the hub's token: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(value))
}

func timeout(variable string) time.Duration {
	if seconds, err := strconv.ParseInt(os.Getenv(variable), 10, 32); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return defaultTimeout
}

// pathIn expands ~ and variables in a variable's value, as Python's clients do.
func pathIn(variable string) string {
	path := os.Getenv(variable)
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = "${HOME}" + path[1:]
	}
	return os.Expand(path, func(name string) string {
		if value, set := os.LookupEnv(name); set {
			return value
		}
		return "$" + name
	})
}

// below is empty if dir is.
func below(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}
