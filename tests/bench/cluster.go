package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// compareCluster runs in a network namespace that has only loopback, since Python's
// TensorFlow listens on every interface, with no authentication.
func compareCluster(b *bench) error {
	if !*isolated {
		cmd := exec.Command("unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
			b.self, "-isolated", "-python="+*python, fmt.Sprint("-tiny=", *tiny), "-round="+round.String(), "-patience="+patience.String(), "cluster")
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd.Run()
	}
	cores, err := twoCores()
	if err != nil {
		return err
	}
	doubled := resnet
	doubled.batch, doubled.steps = 2*resnet.batch, 2
	fit, err := doubled.job(b)
	if err != nil {
		return err
	}
	mirrored := fit
	mirrored.Work = "mirrored"
	mirroring := func() *worker { return newPython(pythonSettings{oneDNN: true}) }
	var contenders []contender
	for _, side := range []struct {
		job       job
		newWorker func() *worker
	}{{fit, b.newOurs}, {mirrored, mirroring}} {
		for _, cores := range [][]string{cores, cores[:1]} {
			workers, err := newCluster(cores, side.newWorker)
			if err != nil {
				return err
			}
			for _, w := range workers {
				defer w.stop()
			}
			contenders = append(contenders, newTask(side.job, workers...).round)
		}
	}
	times, err := alternate(contenders...)
	if err != nil {
		return err
	}
	for i := range times {
		times[i] = times[i].times(1 / float64(fit.Batch*fit.Steps))
	}
	work, rate := fmt.Sprint("Two workers with one core each, toy ResNet, global batch ", fit.Batch), perSecond("examples")
	line{work: work, ours: times[0], other: "one of ours", theirs: times[1], atLeast: 1.6, format: rate}.print()
	other := "two under MultiWorkerMirroredStrategy with oneDNN on, which are " + spread(times[3].over(times[2])) + " times one"
	line{work: work, ours: times[0], other: other, theirs: times[2], format: rate}.print()
	return nil
}

// newCluster returns a worker for each core. A single one is in no cluster.
func newCluster(cores []string, newWorker func() *worker) (workers []*worker, err error) {
	addresses, err := freeAddresses(len(cores))
	if err != nil {
		return nil, err
	}
	for i, core := range cores {
		config, err := json.Marshal(map[string]any{
			"cluster": map[string]any{"worker": addresses}, "task": map[string]any{"type": "worker", "index": i},
		})
		if err != nil {
			return nil, err
		}
		w := newWorker()
		w.command = append([]string{"taskset", "--cpu-list", core}, w.command...)
		if len(cores) > 1 {
			w.env = append(w.env, "TF_CONFIG="+string(config))
		}
		workers = append(workers, w)
	}
	return workers, nil
}

// twoCores returns the first and last of the cores that this process may use.
func twoCores() ([]string, error) {
	output, err := exec.Command("taskset", "--cpu-list", "--pid", strconv.Itoa(os.Getpid())).Output()
	if err != nil {
		return nil, fmt.Errorf("taskset: %w", err)
	}
	_, list, _ := strings.Cut(string(output), ":")
	cores := regexp.MustCompile(`\d+`).FindAllString(list, -1)
	if len(cores) < 2 {
		return nil, fmt.Errorf("two workers need two cores, and this process has %v", cores)
	}
	return []string{cores[0], cores[len(cores)-1]}, nil
}
