package optimizers

import "github.com/tfgopher/tfgopher/keras/internal/config"

var registry = config.NewRegistry("optimizer", "keras.optimizers", []config.Class[Optimizer]{
	{Value: &Adadelta{}}, {Value: &Adafactor{}}, {Value: &Adagrad{}}, {Value: &Adam{}}, {Value: &Adamax{}},
	{Value: &AdamW{}}, {Value: &Ftrl{}}, {Value: &Lamb{}}, {Value: &Lion{}}, {Value: &Muon{}}, {Value: &Nadam{}},
	{Value: &RMSprop{}}, {Value: &ScheduleFreeAdamW{}}, {Value: &SGD{}},
	{Value: &LossScaleOptimizer{}, Aliases: []string{"LossScaleOptimizerV3"}, Encode: encodeLossScale},
}...)

var schedules = config.NewRegistry("learning-rate schedule", "keras.optimizers.schedules", []config.Class[Schedule]{
	{Value: CosineDecay{}}, {Value: CosineDecayRestarts{}}, {Value: ExponentialDecay{}},
	{Value: InverseTimeDecay{}}, {Value: PiecewiseConstantDecay{}}, {Value: PolynomialDecay{}},
}...)

func init() {
	config.Codec(encode, registry.Decode)
	config.Codec(encodeRate, decodeRate)
}

// encode writes the learning rate as it is now, since a callback may have changed it.
func encode(optimizer Optimizer) (any, error) {
	object, err := registry.Encode(optimizer)
	if err != nil {
		return nil, err
	}
	if state := optimizer.common().state; state != nil && state.schedule == nil && state.scaler == nil {
		rate, err := LearningRate(optimizer)
		if err != nil {
			return nil, err
		}
		object.(config.Dict)["config"].(config.Dict)["learning_rate"], err = encodeRate(rate)
		return object, err
	}
	return object, nil
}

func encodeRate(rate Rate) (any, error) {
	if schedule, ok := rate.(Schedule); ok {
		return schedules.Encode(schedule)
	}
	value, err := fixedRate(rate)
	if err != nil {
		return nil, err
	}
	return config.EncodeValue(value)
}

func decodeRate(value any) (Rate, error) {
	if _, ok := config.Unwrap(value).(config.Dict); ok {
		return schedules.Decode(value)
	}
	return config.DecodeValue[float64](value)
}

// Register lets files hold an optimizer of your own. Name is what Python calls
// it, and prototype points to a struct whose settings have keras tags.
func Register(name string, prototype Optimizer) error { return registry.Register(name, prototype) }

// RegisterSchedule is [Register] for a schedule.
func RegisterSchedule(name string, prototype Schedule) error {
	return schedules.Register(name, prototype)
}

// Unmarshal makes an optimizer from JSON: a name that Keras knows, such as "adam"
// with its quotes, or what keras.optimizers.serialize gives.
func Unmarshal(data []byte) (Optimizer, error) { return config.Unmarshal[Optimizer](data) }

// Marshal returns an optimizer's class and settings, with its present learning rate and without
// its state, as the JSON that [Unmarshal] and keras.optimizers.deserialize read.
func Marshal(optimizer Optimizer) ([]byte, error) { return config.Marshal("optimizer", optimizer) }
