package advice_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/advice"
)

func Example() {
	err := fmt.Errorf("model.h5: the loss is unknown; %w", advice.New("set LoadOptions.Loss", "give --loss"))
	fmt.Println(err)
	fmt.Println(advice.ForCommand(err))
	// Output:
	// model.h5: the loss is unknown; set LoadOptions.Loss
	// model.h5: the loss is unknown; give --loss
}
