package serving

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

// ModelConfig says where a model's versions come from, and which are served.
type ModelConfig struct {
	// Name is what requests call the model: any UTF-8 text but "", "." and "..", as a
	// label is. It is never used as a path.
	Name string
	// Path is a folder with one numbered subfolder for each version, or else a single
	// SavedModel, or what one of [Options.Formats] holds, which is version 1. It may be a URL
	// of [Options.Store]. With neither Path nor FS, versions come only from [Manager.Publish] and [Manager.PublishLive].
	Path string
	// FS, if not nil, holds Path. An empty Path is then its root.
	FS fs.FS
	// Policy selects the versions to serve.
	Policy Policy
	// Labels names versions. A label moves only once its new version is loaded.
	Labels map[string]int64
}

// Policy selects versions. Set at most one field; the zero value serves the latest
// version that works.
type Policy struct {
	Latest   int     // serve this many of the highest versions that work
	All      bool    // serve every version
	Specific []int64 // serve these versions
}

// count is how many versions the policy wants.
func (p Policy) count() int {
	if p.All || len(p.Specific) > 0 {
		return math.MaxInt
	}
	return max(p.Latest, 1)
}

func (p Policy) allows(number int64) bool {
	return len(p.Specific) == 0 || slices.Contains(p.Specific, number)
}

const reachableNames = `a name must be UTF-8, and not empty, "." or ".."`

// unreachable reports whether gRPC cannot carry a name, or HTTP clients drop it from a path.
func unreachable(name string) bool {
	return name == "" || name == "." || name == ".." || !utf8.ValidString(name)
}

func (c ModelConfig) check(all formats, store Store) error {
	var problem string
	p, labels := c.Policy, slices.Sorted(maps.Keys(c.Labels))
	badLabel := slices.IndexFunc(labels, unreachable)
	switch {
	case unreachable(c.Name):
		problem = "no request could reach it: " + reachableNames
	case badLabel >= 0:
		problem = fmt.Sprintf("no request could reach the label %q: %s", labels[badLabel], reachableNames)
	case c.FS == nil && strings.Contains(c.Path, "://") && !c.isIn(store) && all.of(Source{Path: c.Path}) == nil:
		problem = fmt.Sprintf("%s is not a local folder; mount or copy it. In Go, s3:// and gs:// need a bucket.Store in Options.Store", c.Path)
	case c.FS != nil && !fs.ValidPath(cmp.Or(c.Path, ".")):
		problem = fmt.Sprintf("%q is not a path inside an fs.FS", c.Path)
	case p.Latest < 0 || p.Latest > 0 && p.All || len(p.Specific) > 0 && (p.All || p.Latest > 0):
		problem = fmt.Sprintf("the policy %+v must be just one of a positive Latest, All and Specific", p)
	default:
		return nil
	}
	return wire.Errorf(tf.InvalidArgument, "model %q: %s", c.Name, problem)
}

func (c ModelConfig) sameSource(other ModelConfig) bool {
	return c.Path == other.Path && reflect.DeepEqual(c.FS, other.FS) // An FS may be a map, on which == panics.
}

// ErrEmptyConfig is what [ParseConfig] returns for a config that says nothing. A file that is being
// rewritten may be empty for a moment, so this must not be taken for a list of no models.
var ErrEmptyConfig = wire.Errorf(tf.InvalidArgument, "the config is empty: it has no model_config_list")

// ParseConfig reads TensorFlow Serving's model config file: a ModelServerConfig in
// protobuf text.
func ParseConfig(text []byte) ([]ModelConfig, error) {
	var file servingpb.ModelServerConfig
	if err := prototext.Unmarshal(text, &file); err != nil {
		return nil, wire.Errorf(tf.InvalidArgument, "not a ModelServerConfig: %v", err)
	}
	if file.GetConfig() == nil {
		return nil, ErrEmptyConfig
	}
	if file.GetModelConfigList() == nil {
		return nil, wire.Errorf(tf.InvalidArgument, "the config has no model_config_list")
	}
	var configs []ModelConfig
	for _, c := range file.GetModelConfigList().GetConfig() {
		policy := c.GetModelVersionPolicy()
		var problem string
		switch platform := c.GetModelPlatform(); {
		case platform != "" && platform != "tensorflow":
			problem = fmt.Sprintf(`model_platform is %q; only "tensorflow" is served`, platform)
		case c.GetBasePath() == "":
			problem = "base_path is missing"
		case c.GetLoggingConfig() != nil:
			problem = "logging_config is not implemented; remove it, and use --request-log or Options.RequestLog"
		case policy.GetSpecific() != nil && len(policy.GetSpecific().GetVersions()) == 0:
			problem = "the specific policy lists no versions"
		}
		if problem != "" {
			return nil, wire.Errorf(tf.InvalidArgument, "model %q: %s", c.GetName(), problem)
		}
		configs = append(configs, ModelConfig{
			Name:   c.GetName(),
			Path:   c.GetBasePath(),
			Labels: c.GetVersionLabels(),
			Policy: Policy{
				Latest:   int(policy.GetLatest().GetNumVersions()),
				All:      policy.GetAll() != nil,
				Specific: policy.GetSpecific().GetVersions(),
			},
		})
	}
	return configs, nil
}
