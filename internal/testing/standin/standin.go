// Package standin tests TensorFlow's CUDA build on a machine that has no GPU.
//
// The C files in driver take the place of NVIDIA's driver and libraries, and offer two GPUs.
// Copies are real, and kernels do nothing, so what a kernel was to write reads as zeros. The
// process crashes if the host touches a GPU's memory, if a GPU is handed memory that is not
// its own, or if TensorFlow calls a function that the stand-in lacks. That shows placement,
// missing kernels, and the numbers of launches and copies. It shows no values and no speed.
//
// scripts/test-cuda builds the stand-in and runs the tests that use this package. To add a
// model, hand it to [Drill] in a test whose name ends in OnStandIn. STAND_IN_LOG=1 prints
// each launch and copy.
package standin

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
)

const boardsEnv = "STAND_IN_BOARDS"

// Active reports whether the process runs on the stand-in.
func Active() bool { return os.Getenv(boardsEnv) != "" }

// Require skips the test elsewhere.
func Require(t *testing.T) {
	t.Helper()
	if !Active() {
		t.Skip("it needs the stand-in GPU of scripts/test-cuda")
	}
	AnswerFlags(t, true)
}

// Counts are what the stand-in has been asked to do, in the layout of its board_t.
type Counts struct {
	Launches       [2]int64 // on each GPU; a call of cuBLAS or cuDNN is one
	Reads          int64    // copies to the host, each of which waits for the GPU
	Writes         int64    // copies from the host
	PeerCopies     int64    // from one GPU to the other
	RecurrentCalls int64    // of cuDNN
}

func openBoard(t *testing.T) *os.File {
	t.Helper()
	_, err := tf.Devices() // loads the stand-in
	expect.NoError(t, err)
	board, err := os.OpenFile(filepath.Join(os.Getenv(boardsEnv), strconv.Itoa(os.Getpid())), os.O_RDWR, 0)
	expect.NoError(t, err)
	return board
}

// Count returns what work asks of the stand-in.
func Count(t *testing.T, work func()) (counts Counts) {
	t.Helper()
	board := openBoard(t)
	defer board.Close()
	_, err := board.WriteAt(make([]byte, binary.Size(counts)), 0)
	expect.NoError(t, err)
	work()
	expect.NoError(t, binary.Read(board, binary.NativeEndian, &counts))
	return counts
}

// AnswerFlags decides what the host reads for a bool that a kernel was to compute, such as
// whether an assertion holds or the gradients are finite. True lasts for a few hundred reads,
// so that every loop ends.
func AnswerFlags(t *testing.T, answer bool) {
	t.Helper()
	board := openBoard(t)
	defer board.Close()
	var trueFlags uint64
	if answer {
		trueFlags = 300
	}
	_, err := board.WriteAt(binary.NativeEndian.AppendUint64(nil, trueFlags), int64(binary.Size(Counts{})))
	expect.NoError(t, err)
}
