package losses

import (
	"maps"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

var registry = config.NewRegistry("loss", "keras.losses", []config.Class[Loss]{
	{Value: MeanSquaredError{}, Aliases: []string{"mse"}},
	{Value: MeanAbsoluteError{}, Aliases: []string{"mae"}},
	{Value: MeanAbsolutePercentageError{}, Aliases: []string{"mape"}},
	{Value: MeanSquaredLogarithmicError{}, Aliases: []string{"msle"}},
	{Value: CosineSimilarity{}},
	{Value: Huber{}, Aliases: []string{"huber_loss"}},
	{Value: LogCosh{}},
	{Value: Hinge{}},
	{Value: SquaredHinge{}},
	{Value: CategoricalHinge{}},
	{Value: KLDivergence{}, Aliases: []string{"kld", "kullback_leibler_divergence"}},
	{Value: Poisson{}},
	{Value: BinaryCrossentropy{}, Aliases: []string{"bce"}},
	{Value: CategoricalCrossentropy{}},
	{Value: SparseCategoricalCrossentropy{}},
	{Value: Crossentropy{}, Name: "crossentropy", Aliases: []string{"ce"}, Function: true},
	{Value: BinaryFocalCrossentropy{}},
	{Value: CategoricalFocalCrossentropy{}},
	{Value: SparseCategoricalFocalCrossentropy{}},
	{Value: CategoricalGeneralizedCrossEntropy{}},
	{Value: Dice{}},
	{Value: Tversky{}},
	{Value: Circle{}},
	{Value: Contrastive{}},
	{Value: CTC{}},
}...)

func init() { config.Codec(registry.Encode, decode) }

// decode also reads the older spellings of a reduction, and the key "fn",
// which names the function in a wrapper or repeats a class's own.
func decode(value any) (Loss, error) {
	object, _ := value.(config.Dict)
	settings, ok := object["config"].(config.Dict)
	if !ok {
		return registry.Decode(value)
	}
	object, settings = maps.Clone(object), maps.Clone(settings)
	object["config"] = settings
	if reduction, given := settings["reduction"]; given && reduction == nil {
		settings["reduction"] = string(None)
	} else if reduction == "auto" {
		settings["reduction"] = string(Mean)
	}
	if function, wraps := settings["fn"]; wraps {
		inner, err := registry.Decode(function)
		if err != nil {
			return nil, err
		}
		if class, _ := registry.ClassOf(inner); object["class_name"] == "LossFunctionWrapper" || object["class_name"] == class.Name {
			object["class_name"], object["registered_name"] = class.Name, nil
			delete(settings, "fn")
		}
	}
	return registry.Decode(object)
}

// Register lets files hold a loss of your own. Name is what Python calls it,
// and prototype is a struct whose settings have keras tags.
func Register(name string, prototype Loss) error { return registry.Register(name, prototype) }

// Unmarshal makes a loss from JSON: a name that Keras knows, such as "mse"
// with its quotes, or what keras.losses.serialize gives.
func Unmarshal(data []byte) (Loss, error) { return config.Unmarshal[Loss](data) }

// Marshal returns a loss's class and settings as the JSON that [Unmarshal] and
// keras.losses.deserialize read. A loss of your own must have been given to [Register].
func Marshal(loss Loss) ([]byte, error) { return config.Marshal("loss", loss) }
