package optimizers_test

import (
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// minimize finds the w at which (w - 3)² is least.
func minimize(optimizer optimizers.Optimizer, steps int) {
	w, err := tf.NewVariable(tf.Scalar(float32(0)), tf.VariableOptions{Name: "w"})
	if err != nil {
		log.Fatal(err)
	}
	for range steps {
		tape := gradients.NewTape(nil)
		grads, err := tape.Gradient(w.Read(tape.Scope()).Sub(3).Square(), w)
		tape.Close()
		if err == nil {
			err = optimizers.Apply(nil, optimizer, grads, []*tf.Variable{w})
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	value, err := tf.Value[float32](w.Read(nil))
	fmt.Printf("%.2f %v\n", value, err)
}

func Example() {
	minimize(&optimizers.SGD{LearningRate: 0.2, Common: optimizers.Common{ClipValue: 2}}, 30)
	// Output: 3.00 <nil>
}

// SignDescent steps against the sign of each gradient.
type SignDescent struct {
	optimizers.Common
	LearningRate optimizers.Rate `keras:"learning_rate,default=0.5"`
}

func (*SignDescent) Init(*optimizers.State) (optimizers.Update, error) {
	return func(step *optimizers.Step) error {
		for w, g := range step.Gradients() {
			if err := w.AssignSub(step.Scope, g.Dense().Sign().Mul(step.LearningRate)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func ExampleOptimizer() {
	minimize(&SignDescent{}, 4)
	// Output: 2.00 <nil>
}

func ExampleMarshal() {
	text, err := optimizers.Marshal(&optimizers.Adam{LearningRate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	back, err := optimizers.Unmarshal(text)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(back.(*optimizers.Adam).LearningRate)
	// Output: 0.01
}
