package feed

import (
	"runtime"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

func TestAPanicOrGoexitInPrefetchedDataReachesTheReader(t *testing.T) {
	for want, end := range map[any]func(){"boom": func() { panic("boom") }, errGoexit: runtime.Goexit} {
		ds := data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
			if yield([]*tf.Tensor{tf.Ones(tf.Float32, 2, 1)}, nil) {
				end()
			}
		})
		f := &Adapter{stream: ds, Replicas: []distribute.Replica{{Device: HostDevice, Count: 1}}}
		ended := make(chan any, 3)
		go func() {
			defer func() { ended <- recover() }()
			for _, err := range f.Pass(t.Context(), 0, 0) {
				if err != nil {
					ended <- err
				}
			}
			ended <- "the end of the data"
		}()
		if got := <-ended; got != want {
			t.Errorf("the reader got %v, want %v", got, want)
		}
	}
}
