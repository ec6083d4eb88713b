package modelfile

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// Keras 3 overlooks the mask of a recurrent layer that is given a state, and from
// 3.16 passes on no mask from these classes. Ours do so only if their file did.
// Python refuses settings that it does not know, so files have them beside the config.
const maskLossesKey = "tfgopher_mask_losses"

var classesThatDropMasks = []string{"RNN", "SimpleRNN", "LSTM", "GRU", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D", "Bidirectional", "TimeDistributed"}

func (v version) maskLosses() config.Dict {
	return config.Dict{"loses_mask_with_state": v.major > 2, "loses_mask_of_output": v.major > 3 || v.major == 3 && v.minor >= 16}
}

func losesMasks(entry config.Dict) bool {
	return slices.Contains(classesThatDropMasks, config.Text(entry, "class_name")) && config.Object(entry, "config") != nil
}

// readMaskLosses adds them to the settings of an entry, in place.
func readMaskLosses(entry config.Dict, v version) {
	if !losesMasks(entry) {
		return
	}
	losses, recorded := entry[maskLossesKey].(config.Dict)
	if !recorded {
		losses = v.maskLosses()
	}
	maps.Copy(config.Object(entry, "config"), losses)
}

// writeMaskLosses returns a config with them moved out of the settings.
func writeMaskLosses(tree any) any {
	return config.MapTree(tree, func(value any) (any, bool) {
		entry, _ := value.(config.Dict)
		if !losesMasks(entry) {
			return nil, false
		}
		settings, losses := writeMaskLosses(entry["config"]).(config.Dict), config.Dict{}
		for key := range written.maskLosses() {
			losses[key] = settings[key] == true
			delete(settings, key)
		}
		entry = maps.Clone(entry)
		entry["config"], entry[maskLossesKey] = settings, losses
		return entry, true
	})
}

// KeepsMasksKey marks a use of MultiHeadAttention that leaves the masks of its
// operands for later layers, as in Keras 2 and in Go. Keras 3 erases them.
const KeepsMasksKey = "tfgopher_keeps_masks"
