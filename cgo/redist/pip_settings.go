package redist

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pipNetworkSettings say where packages come from and how to get there. All other settings, such
// as constraints or the need for hashes or a virtual environment, are about the user's own installs.
var pipNetworkSettings = []string{
	"index-url", "extra-index-url", "no-index", "find-links", "keyring-provider",
	"proxy", "no-proxy-env", "timeout", "retries", "resume-retries",
	"cert", "client-cert", "trusted-host", "use-feature", "use-deprecated", // The last two choose the store of certificates.
}

var pipAliases = map[string]string{"pypi-url": "index-url", "default-timeout": "timeout"}

// environment returns variables under which pip has the user's network settings, from
// both its files and its variables, and no others. Arguments would show passwords to other users.
func (p pip) environment(ctx context.Context) ([]string, error) {
	var others, own []string
	for _, variable := range os.Environ() {
		if setting, ok := strings.CutPrefix(variable, "PIP_"); ok {
			own = append(own, setting)
		} else {
			others = append(others, variable)
		}
	}
	list := p.command(ctx, "config", "list")
	// In a file, each of these would change what the list shows.
	list.Env = slices.Concat(others, []string{"PIP_QUIET=0", "PIP_VERBOSE=0", "PIP_USER=0", "PIP_GLOBAL=0", "PIP_SITE=0"})
	if file := os.Getenv("PIP_CONFIG_FILE"); file != "" {
		list.Env = append(list.Env, "PIP_CONFIG_FILE="+file)
	}
	listed, err := output(list)
	if err != nil {
		return nil, fmt.Errorf("reading pip's settings: %w", err)
	}

	// Of two variables with one name, the later counts.
	env := append(others, "PIP_CONFIG_FILE="+os.DevNull)
	for _, setting := range slices.Concat(section(listed, "global"), section(listed, "download"), own) {
		name, value, _ := strings.Cut(setting, "=")
		name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
		if name = cmp.Or(pipAliases[name], name); value != "" && slices.Contains(pipNetworkSettings, name) {
			env = append(env, "PIP_"+strings.ReplaceAll(strings.ToUpper(name), "-", "_")+"="+value)
		}
	}
	return env, nil
}

// listedSetting is a line of `pip config list`, whose value is a Python string.
var listedSetting = regexp.MustCompile(`(?m)^(\w+)\.([\w-]+)=['"](.*)['"]$`)

// section returns the settings of one section, each as name=value.
func section(listed, name string) (settings []string) {
	requote := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`)
	for _, m := range listedSetting.FindAllStringSubmatch(listed, -1) {
		if value, err := strconv.Unquote(`"` + requote.Replace(m[3]) + `"`); err == nil && m[1] == name {
			settings = append(settings, m[2]+"="+value)
		}
	}
	return settings
}
