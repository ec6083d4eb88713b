package process

import (
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

func TestNoClusterIgnoresTFConfig(t *testing.T) {
	t.Setenv("TF_CONFIG", `{"cluster": {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}, "task": {"type": "worker", "index": 1}}`)
	if _, inChild := subprocess.Rerun(t, func() []string { return nil }); !inChild {
		return
	}
	succeed(t, tf.Configure(tf.Options{NoCluster: true}))
	if worker, err := distribute.Self(); err != nil || worker.Count != 1 {
		t.Errorf("the process is %+v, %v", worker, err)
	}
}
