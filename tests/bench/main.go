// Command bench times tfgopher and its peers in turn, and prints a Markdown table.
// Run it through scripts/bench; docs/performance.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	python      = flag.String("python", "python3", "the interpreter that has TensorFlow")
	torchPython = flag.String("torch", "python3", "the interpreter that has PyTorch")
	exports     = flag.String("exports", filepath.Join(os.TempDir(), "tfgopher-bench-exports"), "where to keep the exports and conversions that the peers load")
	tfgopher    = flag.String("tfgopher", "tfgopher", "the tfgopher command")
	tiny        = flag.Bool("tiny", false, "use tiny sizes and one round, only to see that the rows work")
	round       = flag.Duration("round", 600*time.Millisecond, "how long one side works in one round, at least")
	patience    = flag.Duration("patience", 12*time.Second, "stop short of 5 rounds, but not of 3, after this much time")
	isWorker    = flag.Bool("worker", false, "answer requests on standard input (used by the benchmark itself)")
	isolated    = flag.Bool("isolated", false, "this process has a network of its own (used by the benchmark itself)")
)

// A row prints one or more lines of the table.
type row struct {
	name string
	run  func(*bench) error
}

var rows = append([]row{
	{"mlp", mlp.compare}, {"lstm", lstm.compare}, {"gru", gru.compare}, {"masks", compareMasks},
	{"resnet", resnet.compare}, {"unet", unet.compare}, {"transformer", transformer.compare}, {"bfloat16", compareBFloat16},
	{"predict", comparePredict}, {"mobilenet", compareMobileNet}, {"eager", compareEager},
	{"start", compareStart}, {"memory", compareTrainingMemory},
	{"rest", compareREST}, {"rest-tracing", compareTracing}, {"batching", compareBatching}, {"swap", measureSwap}, {"fairness", measureFairness},
	{"cluster", compareCluster}, {"scaling", measureScaling}, {"tables", measureTables}, {"gomlx", compareGoMLX},
}, slices.Concat(peerRows, textRows)...)

func rowNames() (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func main() {
	log.SetFlags(0)
	flag.Usage = func() {
		log.Printf("usage: scripts/bench [flags] [ROW...]\nrows: %s\nThe start of a name, up to a hyphen, stands for all such rows: peers, peers-fit", strings.Join(rowNames(), " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	run := func() error { return runRows(flag.Args()) }
	if *isWorker {
		run = func() error { return answer(os.Stdin, os.Stdout) }
	}
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

// expand returns the rows that the arguments name or begin.
func expand(args []string) (names []string, err error) {
	if len(args) == 0 {
		return rowNames(), nil
	}
	for _, arg := range args {
		matches := slices.DeleteFunc(rowNames(), func(name string) bool { return !strings.HasPrefix(name+"-", arg+"-") })
		if len(matches) == 0 {
			return nil, fmt.Errorf("there is no row %q; the rows are %s", arg, strings.Join(rowNames(), " "))
		}
		names = append(names, matches...)
	}
	return names, nil
}

// runRows goes on after a row fails, so that one failure costs no other figures.
func runRows(args []string) error {
	names, err := expand(args)
	if err != nil {
		return err
	}
	b, err := newBench()
	if err != nil {
		return err
	}
	defer b.close()
	if !*isolated {
		if err := printHeading(); err != nil {
			return err
		}
	}
	var failures []error
	for _, name := range names {
		start := time.Now()
		if err := rows[slices.Index(rowNames(), name)].run(b); err != nil {
			printNote(name, "failed")
			log.Printf("%s: %v", name, err)
			failures = append(failures, fmt.Errorf("the row %s failed", name))
		}
		log.Printf("%s took %v", name, time.Since(start).Round(time.Second))
	}
	return errors.Join(failures...)
}

// size returns the full size, or in a tiny run the small one.
func size(full, small int) int {
	if *tiny {
		return small
	}
	return full
}
