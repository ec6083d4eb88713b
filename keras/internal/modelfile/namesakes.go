package modelfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
)

// People wrote an Attention, a LayerNormalization or a dice loss before Keras had one, and theirs compute
// something else. Newer files say whose class an entry means. This file tells that for the older ones.

// onceWithoutSettings are the layers that got their first setting in a later release.
var onceWithoutSettings = []string{"Flatten", "GlobalAveragePooling1D", "GlobalMaxPooling1D"}

// markUsersLayer marks an entry that has none of the settings of Keras's layer of its name, in place. Keras writes them all.
func markUsersLayer(entry config.Dict) {
	class, settings := config.Text(entry, "class_name"), config.Object(entry, "config")
	if _, says := entry["module"]; says || settings["trainable"] == nil || hasOwnSettings(settings) || slices.Contains(onceWithoutSettings, class) {
		return
	}
	if layer, err := config.DecodeValue[layers.Layer](class); err == nil {
		if ours, err := config.Encode(layer); err == nil && hasOwnSettings(ours) {
			maps.Copy(entry, config.UsersClass(class))
		}
	}
}

func hasOwnSettings(settings config.Dict) bool {
	for key := range settings {
		if !slices.Contains(commonKeys, key) && key != "batch_input_shape" && key != "autocast" {
			return true
		}
	}
	return false
}

// classesOnly are the losses and metrics that Keras 2 has no function for, without their underscores.
var classesOnly = strings.Fields(`dice tversky circle contrastive ctc mean sum rootmeansquarederror r2score pearsoncorrelation
	concordancecorrelation truepositives falsepositives truenegatives falsenegatives precision recall auc f1score fbetascore
	precisionatrecall recallatprecision sensitivityatspecificity specificityatsensitivity iou meaniou binaryiou`)

// markUsersFunctions marks the functions with such names in the compile settings of Keras 2, in place.
func markUsersFunctions(compile config.Dict) {
	for _, key := range []string{"loss", "metrics", "weighted_metrics"} {
		if compile[key] == nil {
			continue
		}
		compile[key] = config.MapTree(config.Untuple(compile[key]), func(value any) (any, bool) {
			object, _ := value.(config.Dict)
			name, isFunction := config.BareName(value)
			if !isFunction {
				name, isFunction = config.BareName(config.Object(object, "config")["fn"])
			}
			if isFunction && slices.Contains(classesOnly, strings.ReplaceAll(name, "_", "")) {
				return config.UsersClass(name), true
			}
			return value, object["class_name"] != nil
		})
	}
}
