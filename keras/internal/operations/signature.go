package operations

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// A parameter is one word of a signature, which is Python's with spaces for commas:
//
//	axis=None      has a default
//	sparse==False  is implemented at its default alone
//	features>x     reaches the Go code as x
//	seed>_=None    has no effect
//	*operands      takes the positional arguments that are left
//	**lengths      takes the keywords that are left
type parameter struct {
	name, key       string
	fallback        any
	optional, fixed bool
}

func (p parameter) isVariadic() bool { return p.name[0] == '*' && !p.gathersKeywords() }

func (p parameter) gathersKeywords() bool { return strings.HasPrefix(p.name, "**") }

func parseSignature(text string) (parameters []parameter) {
	for word := range strings.FieldsSeq(text) {
		var p parameter
		var fallback string
		word, fallback, p.optional = strings.Cut(word, "=")
		fallback, p.fixed = strings.CutPrefix(fallback, "=")
		p.name, p.key, _ = strings.Cut(word, ">")
		if p.key = cmp.Or(p.key, p.name); p.optional {
			p.fallback = parseDefault(fallback)
		}
		parameters = append(parameters, p)
	}
	return parameters
}

func parseDefault(text string) any {
	if word, ok := map[string]any{"None": nil, "True": true, "False": false}[text]; ok {
		return word
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	if !strings.Contains(text, ",") {
		return text
	}
	var items []any
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, parseDefault(item))
	}
	return items
}

// formerNames are the keywords of TensorFlow 1 that were renamed.
var formerNames = pairs("keep_dims=keepdims dim=axis dimension=axis reduction_indices=axis squeeze_dims=axis filter=filters rate=dilations dilation_rate=dilations seq_dim=seq_axis batch_dim=batch_axis")

// inertKeywords change no result. Keras 2 records them, since TensorFlow's functions hand them to those of TensorFlow 1.
var inertKeywords = strings.Fields("name use_cudnn_on_gpu partition_strategy bad_indices_policy validate_indices verify_shape optimize")

// bind gives the arguments of a call to parameters, as Python does, and adds no defaults.
// An unknown keyword with the value None is one that another version has, and is dropped.
func bind(parameters []parameter, args []any, kwargs config.Dict) (config.Dict, error) {
	values := config.Dict{}
	var rest config.Dict
	for _, p := range parameters {
		switch {
		case p.gathersKeywords():
			rest = config.Dict{}
			values[p.name] = rest
		case len(args) == 0:
		case p.isVariadic():
			values[p.name], args = args, nil
		default:
			values[p.name], args = args[0], args[1:]
		}
	}
	var names []string
	for _, p := range parameters {
		names = append(names, p.name)
	}
	if len(args) > 0 {
		return nil, fmt.Errorf("want the arguments %q, got %d more", names, len(args))
	}
	for _, keyword := range slices.Sorted(maps.Keys(kwargs)) {
		name, value := keyword, kwargs[keyword]
		if !slices.Contains(names, name) {
			if name = formerNames[keyword]; value == nil || slices.Contains(inertKeywords, keyword) {
				continue
			}
			if rest != nil {
				rest[keyword] = value
				continue
			}
		}
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unknown setting %.100q; the settings are %q", keyword, names)
		}
		if values[name] != nil && value != nil {
			return nil, fmt.Errorf("setting %q is given twice", name)
		}
		if values[name] == nil {
			values[name] = value
		}
	}
	return values, nil
}

// complete returns bound values under the keys that the Go code knows, with the defaults.
func complete(parameters []parameter, bound config.Dict) (config.Dict, error) {
	values := config.Dict{}
	for _, p := range parameters {
		value, given := bound[p.name]
		switch {
		case !given && !p.optional:
			return nil, fmt.Errorf("the argument %q is missing", p.name)
		case p.fixed && value != nil && config.Show(value) != config.Show(p.fallback):
			return nil, unimplemented("setting %q: only %s is implemented, got %s", p.name, config.Show(p.fallback), config.Show(value))
		case p.fixed || p.key == "_":
		case given:
			values[p.key] = value
		default:
			values[p.key] = p.fallback
		}
	}
	return values, nil
}
