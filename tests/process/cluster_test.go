package process

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfgopher/tfgopher/tf/distribute"
)

// sameFits allows for float32 sums in another order, over some tens of steps.
func sameFits(t *testing.T, label string, got, want workerReport) {
	t.Helper()
	if got.Error+want.Error != "" {
		t.Fatalf("%s: %s%s", label, got.Error, want.Error)
	}
	for name, fit := range want.Fits {
		if diff := cmp.Diff(fit, got.Fits[name], cmpopts.EquateApprox(1e-5, 2e-6)); diff != "" {
			t.Errorf("%s, %s, differs from one process alone:\n%s", label, name, diff)
		}
	}
}

func clusterAddresses(t *testing.T, n int) []string {
	if runtime.GOOS != "linux" {
		t.Skip("clusters need Linux")
	}
	return freeAddresses(t, n)
}

func TestClusterEndsWithTheWeightsOfOneProcess(t *testing.T) {
	for _, c := range []struct {
		workers int
		devices []string
		jobs    []string
	}{
		{2, nil, append(slices.Clone(exactJobs), "eager")},
		{3, nil, exactJobs},
		{2, []string{"CPU:0", "CPU:1"}, exactJobs[:2]},
	} {
		t.Run(fmt.Sprint(c.workers, " workers ", c.devices), func(t *testing.T) {
			addresses, plans := clusterAddresses(t, c.workers), make([]workerPlan, c.workers)
			for i := range plans { // only the chief has the seed of the process alone
				plans[i] = workerPlan{Jobs: append(slices.Clone(c.jobs), "noisy"), Seed: int64(i), Devices: c.devices, Files: t.TempDir()}
			}
			workers := startCluster(t, addresses, plans...)
			alone := workerPlan{Jobs: c.jobs}.run(t)
			var chief workerReport
			for i, worker := range workers {
				report := worker.report(t)
				if sameFits(t, fmt.Sprint("worker ", i), report, alone); i == 0 {
					chief = report
				}
				if diff := cmp.Diff(chief.Fits, report.Fits); diff != "" {
					t.Errorf("worker %d differs from the chief:\n%s", i, diff)
				}
				if files, _ := os.ReadDir(plans[i].Files); (len(files) > 0) != (i == 0) {
					t.Errorf("worker %d wrote %v", i, files)
				}
				own := fmt.Sprintf("0100007F:%04X", netip.MustParseAddrPort(addresses[i]).Port())
				if len(report.Listening) != 1 || strings.TrimPrefix(report.Listening[0], "0000000000000000FFFF0000") != own {
					t.Errorf("worker %d listens on %v, want only %s", i, report.Listening, own)
				}
			}
		})
	}
}

func TestClusterResumesAfterAWorkerIsKilled(t *testing.T) {
	addresses := clusterAddresses(t, 3)
	plan := workerPlan{Jobs: []string{"classifier"}, Epochs: 3, Backup: t.TempDir()}
	victim := plan
	victim.Signal = syscall.SIGKILL
	workers := startCluster(t, addresses, plan, plan, victim)
	for i, worker := range workers[:2] {
		if report := worker.report(t); !strings.Contains(report.Error, "worker 2 ("+addresses[2]+") is lost") {
			t.Errorf("worker %d: got the error %q, want one that names the lost worker", i, report.Error)
		}
	}
	for _, worker := range workers {
		worker.stop()
	}

	workers = startCluster(t, addresses, plan, plan, plan)
	alone := workerPlan{Jobs: plan.Jobs, Epochs: plan.Epochs}.run(t)
	fit := alone.Fits["classifier"]
	alone.Fits["classifier"] = fitOutcome{fit.Weights, fit.Logs[1:]}
	for i, worker := range workers {
		report := worker.report(t)
		if sameFits(t, fmt.Sprint("restarted worker ", i), report, alone); report.Steps != 8 {
			t.Errorf("worker %d took %d steps, want the 8 after the backup", i, report.Steps)
		}
	}
}

func TestClusterNeverWaitsForever(t *testing.T) {
	plan := workerPlan{Jobs: []string{"summed"}}
	with := func(change func(*workerPlan)) workerPlan {
		changed := plan
		change(&changed)
		return changed
	}
	for _, c := range []struct {
		name, want string
		lost       bool
		plans      []workerPlan
	}{
		{"absent", "has not started within 1s", true, []workerPlan{with(func(p *workerPlan) { p.Timeouts = distribute.Options{StartTimeout: time.Second} })}},
		{"frozen", "is lost", true, []workerPlan{
			with(func(p *workerPlan) { p.Timeouts.PeerTimeout = 2 * time.Second }), with(func(p *workerPlan) { p.Signal = syscall.SIGSTOP }),
		}},
		{"failed but running", "is lost", true, []workerPlan{plan, with(func(p *workerPlan) { p.FailAtStep = true })}},
		{"busy", "have not come to this step in 2s", false, []workerPlan{
			with(func(p *workerPlan) { p.Timeouts.StallTimeout = 2 * time.Second }), with(func(p *workerPlan) { p.WaitAtStep = true }),
		}},
		{"another model", "different models", false, []workerPlan{plan, {Jobs: []string{"noisy"}}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := startCluster(t, clusterAddresses(t, 2), c.plans...)[0].report(t)
			if !strings.Contains(report.Error, c.want) || c.lost && !report.Lost {
				t.Errorf("got the error %q, want %q", report.Error, c.want)
			}
		})
	}
}

func TestMirroredTrainingEndsWithTheWeightsOfOneDevice(t *testing.T) {
	for last, want := range map[string]string{"unreduced step": "Step.Reduce", "bad label": "99"} {
		plan := workerPlan{Jobs: []string{last}, Devices: []string{"CPU:1", "CPU:0"}}
		if last == "bad label" {
			plan.Jobs = append(slices.Clone(exactJobs), last)
		}
		text, _ := json.Marshal(plan)
		report := startTestProcess(t, "TestClusterWorker", workerPlanEnv+"="+string(text)).report(t)
		if !strings.Contains(report.Error, want) || len(report.Listening) > 0 {
			t.Fatalf("%s: got the error %q and the sockets %v, want %q and none", last, report.Error, report.Listening, want)
		}
		report.Error = ""
		sameFits(t, "two devices", report, workerPlan{Jobs: plan.Jobs[:len(plan.Jobs)-1]}.run(t))
	}
}
