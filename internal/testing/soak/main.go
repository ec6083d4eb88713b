// Command soak serves, trains, reloads and cancels in one process. It fails on a wrong answer,
// and unless what the process holds stays flat after a warm-up. scripts/soak runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"syscall"
	"time"
)

const (
	samples   = 40
	coreShare = 0.25
)

func main() {
	duration := flag.Duration("duration", 30*time.Minute, "how long to run")
	exempt := flag.String("exempt", "", "the `name` of a gauge that is shown, and may grow")
	flag.Parse()
	log.SetFlags(0)
	if err := soak(context.Background(), *duration, *exempt); err != nil {
		log.Fatal("soak: ", err)
	}
	fmt.Println("flat")
}

func soak(ctx context.Context, duration time.Duration, exempt string) error {
	dir, err := os.MkdirTemp("", "tfgopher-soak-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	w, err := newWorkload(ctx, dir)
	if err != nil {
		return err
	}
	defer w.close()

	printHeading()
	var history []sample
	start, startCPU := time.Now(), cpuTime()
	for len(history) < samples {
		if err := w.round(ctx); err != nil {
			return fmt.Errorf("round %d: %w", w.rounds, err)
		}
		time.Sleep(time.Duration(float64(cpuTime()-startCPU)/coreShare) - time.Since(start))
		if time.Since(start) < duration/samples*time.Duration(len(history)+1) {
			continue
		}
		s, err := takeSample()
		if err != nil {
			return err
		}
		s.print(time.Since(start), w.rounds)
		history = append(history, s)
	}
	fmt.Printf("%d reloads, %d answers, %d training steps and %d cancelled calls in %v of CPU time\n",
		w.rounds, w.answers.Load(), w.steps.Load(), w.cancelled.Load(), (cpuTime() - startCPU).Round(time.Second))
	return checkFlat(history, exempt)
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // Only a bad argument is an error.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
