package distribute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
)

func init() { runtime.FindCluster = findCluster }

// A Worker is one process's place among those that TF_CONFIG describes.
type Worker struct {
	Index int // from 0, which is the chief's
	Count int // of all workers
}

// Chief reports whether the worker is the one that should write files.
func (w Worker) Chief() bool { return w.Index == 0 }

// Self returns this process's place. It starts the runtime, if nothing has.
func Self() (Worker, error) {
	cluster, err := runtime.JoinedCluster()
	if cluster == nil {
		return Worker{Count: 1}, err
	}
	return Worker{Index: cluster.Index, Count: len(cluster.Addresses)}, nil
}

func findCluster() (*runtime.Cluster, error) {
	cluster, err := parseConfig(os.Getenv("TF_CONFIG"))
	if cluster != nil {
		cluster.Listen, err = ownAddress(cluster.Addresses[cluster.Index])
	}
	if err != nil {
		return nil, fmt.Errorf("TF_CONFIG: %w", err)
	}
	return cluster, nil
}

// parseConfig returns nil for a process that works alone.
func parseConfig(text string) (*runtime.Cluster, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var config struct {
		Cluster map[string][]string
		Task    struct {
			Type  string
			Index int
		}
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf(`want JSON such as {"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}: %w`, err)
	}
	jobs, task := config.Cluster, config.Task
	if len(jobs) == 0 || task.Type == "evaluator" {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(jobs))
	for _, name := range names {
		if name != "chief" && name != "worker" && name != "evaluator" {
			return nil, fmt.Errorf(`the cluster has the job %q, and synchronous training has only "chief" and "worker"`, name)
		}
	}
	switch {
	case len(jobs["chief"]) > 1:
		return nil, fmt.Errorf("want at most one chief, got %d", len(jobs["chief"]))
	case jobs[task.Type] == nil:
		return nil, fmt.Errorf("the task's type is %q, and the cluster has %q", task.Type, names)
	case task.Index < 0 || task.Index >= len(jobs[task.Type]):
		return nil, fmt.Errorf("the task's index is %d, and the job %q has %d tasks", task.Index, task.Type, len(jobs[task.Type]))
	}
	addresses := slices.Concat(jobs["chief"], jobs["worker"])
	if len(addresses) == 1 {
		return nil, nil
	}
	for i, address := range addresses {
		if _, _, err := splitAddress(address); err != nil {
			return nil, err
		}
		if slices.Contains(addresses[:i], address) {
			return nil, fmt.Errorf("two tasks have the address %s", address)
		}
	}
	return &runtime.Cluster{Addresses: addresses, Index: slices.Index(addresses, jobs[task.Type][task.Index])}, nil
}

func splitAddress(address string) (host string, port uint16, err error) {
	host, digits, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(digits, 10, 16)
	if ip, _ := netip.ParseAddr(host); err != nil || number == 0 || host == "" || strings.Contains(host, "/") || ip.Unmap().IsUnspecified() {
		return "", 0, fmt.Errorf("want one machine's host:port as a task's address, got %q", address)
	}
	return host, uint16(number), nil
}

// ownAddress returns the first of the host's addresses that this process can listen on.
func ownAddress(address string) (netip.AddrPort, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, ip := range ips {
		if ip = ip.Unmap(); ip.IsUnspecified() {
			err = errors.New("it stands for every interface")
			continue
		}
		own := netip.AddrPortFrom(ip, port)
		var listener net.Listener
		if listener, err = net.Listen("tcp", own.String()); err == nil {
			return own, listener.Close()
		}
	}
	return netip.AddrPort{}, fmt.Errorf("this task cannot listen on its address %s: %w", address, err)
}
