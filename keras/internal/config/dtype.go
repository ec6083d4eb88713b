package config

import (
	"fmt"

	"github.com/tfgopher/tfgopher/tf"
)

func init() {
	Codec(func(dtype tf.DType) (any, error) {
		if dtype == 0 {
			return nil, nil
		}
		return dtype.String(), nil
	}, func(value any) (tf.DType, error) {
		name, ok := value.(string)
		if !ok {
			return 0, fmt.Errorf("expected the name of a dtype, got %s", Show(value))
		}
		return tf.ParseDType(name)
	})
}
