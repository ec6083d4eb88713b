package tabular

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
)

// These are variables so that a test can stream a small table.
var (
	shardValues = 8 << 20  // about the most numbers in a shard, which is read whole
	blockValues = 16 << 10 // about how many are written at once
)

// A store holds records of floats, and gives them back in any number of shuffled passes. Many records are
// dealt at random into shards in a temporary file, so a shard is a fair sample even of a sorted table.
type store struct {
	width, rows int
	random      *rand.Rand
	shards      []shard
	file        *os.File // nil until a block is written
	size        int64
}

type shard struct {
	blocks  []int64 // where they are in the file
	pending []float32
}

func newStore(width, expectedRows int, random *rand.Rand) *store {
	return &store{width: width, random: random, shards: make([]shard, expectedRows*width/shardValues+1)}
}

func (s *store) blockSize() int { return (blockValues/s.width + 1) * s.width }

func (s *store) add(record []float32) (err error) {
	to := &s.shards[s.random.IntN(len(s.shards))]
	s.rows++
	if to.pending = append(to.pending, record...); len(s.shards) == 1 || len(to.pending) < s.blockSize() {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tfgopher-rows-"); err != nil {
			return fmt.Errorf("a large table needs a temporary file: %w", err)
		}
		_ = os.Remove(s.file.Name()) // It lives while it is open.
	}
	if err := binary.Write(s.file, binary.NativeEndian, to.pending); err != nil {
		return fmt.Errorf("a large table needs room for a temporary file; TMPDIR chooses its folder: %w", err)
	}
	to.blocks, s.size = append(to.blocks, s.size), s.size+4*int64(len(to.pending))
	to.pending = to.pending[:0]
	return nil
}

// read returns the records of a shard, in a buffer that it may use again.
func (s *store) read(from shard, buffer []float32) ([]float32, error) {
	buffer = buffer[:0]
	encoded, block := make([]byte, 4*s.blockSize()), make([]float32, s.blockSize())
	for _, offset := range from.blocks {
		if _, err := s.file.ReadAt(encoded, offset); err != nil {
			return nil, err
		}
		if _, err := binary.Decode(encoded, binary.NativeEndian, block); err != nil {
			return nil, err
		}
		buffer = append(buffer, block...)
	}
	return append(buffer, from.pending...), nil
}

// all yields each shard once. A shard is valid until the next.
func (s *store) all(yield func([]float32, error) bool) {
	var records []float32
	var err error
	for _, from := range s.shards {
		if records, err = s.read(from, records); !yield(records, err) || err != nil {
			return
		}
	}
}

// sample returns copies of at most so many records, drawn evenly.
func (s *store) sample(size int, clone func([]float32) []float32) (records [][]float32, err error) {
	drawn := newReservoir(size)
	for shard, err := range s.all {
		if err != nil {
			return nil, err
		}
		for record := range slices.Chunk(shard, s.width) {
			if place := drawn.place(); place == len(records) {
				records = append(records, clone(record))
			} else if place >= 0 {
				records[place] = clone(record)
			}
		}
	}
	return records, nil
}

// shuffled yields the shards without end, in a new order and with their records in a new order each time.
func (s *store) shuffled(seed uint64) iter.Seq2[[]float32, error] {
	return func(yield func([]float32, error) bool) {
		random, spare := rand.New(rand.NewPCG(seed, 2)), make([]float32, s.width)
		var records []float32
		var err error
		for {
			for _, i := range random.Perm(len(s.shards)) {
				records, err = s.read(s.shards[i], records)
				random.Shuffle(len(records)/s.width, func(a, b int) {
					first, second := records[a*s.width:][:s.width], records[b*s.width:][:s.width]
					copy(spare, first)
					copy(first, second)
					copy(second, spare)
				})
				if !yield(records, err) || err != nil {
					return
				}
			}
		}
	}
}

func (s *store) close() error {
	if s == nil || s.file == nil {
		return nil
	}
	file := s.file
	s.file = nil
	return file.Close()
}
