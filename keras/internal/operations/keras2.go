package operations

import (
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// An opLayer reads a use of one of the layers in which Keras 2 records what was called between
// the others. The one positional argument is a list, except perhaps where it is a lone tensor.
type opLayer func(settings config.Dict, args []any, kwargs config.Dict) (*Function, []any, config.Dict, error)

var opLayers = map[string]opLayer{
	"TFOpLambda": readFunctionCall, "SlicingOpLambda": readFunctionCall, "TensorFlowOpLayer": readNode,
	"InstanceProperty": readProperty, "InstanceMethod": readMethod, "ClassMethod": readClassMethod,
}

// IsOpLayer reports whether an entry is one of the layers in which Keras 2 records an op or a function.
func IsOpLayer(entry config.Dict) bool { return opLayers[config.Text(entry, "class_name")] != nil }

func readFunctionCall(settings config.Dict, args []any, kwargs config.Dict) (*Function, []any, config.Dict, error) {
	name := config.Text(settings, "function")
	if !strings.HasPrefix(name, "keras.") {
		name = "tf." + name
	}
	f := Find(name)
	if f == nil {
		return nil, nil, nil, unimplemented("the function %.100q is not implemented; %w", name, errCannotLoad)
	}
	return f, args, kwargs, nil
}
