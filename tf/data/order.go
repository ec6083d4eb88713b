package data

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	// Whole is a buffer for [Dataset.Shuffle] that holds every element.
	Whole = math.MaxInt
	// Forever is a count for [Dataset.Repeat] that has no end.
	Forever = -1
)

// Shuffle draws elements at random from a buffer of the given size, in an order
// that depends on the seed and the epoch. A buffer smaller than the dataset
// only mixes neighbours.
//
// Straight after [FromTensors], windows of it, [FromNPY] or [FromImageFolder], the buffer
// holds only positions, so [Whole] is cheap even where the data exceeds memory.
func (d *Dataset) Shuffle(buffer int, seed int64) *Dataset {
	if buffer < 1 {
		return invalid("Shuffle needs a buffer of at least 1, or data.Whole, but got %d", buffer)
	}
	return d.pick(d.lengthAfter(sameLength), func(ctx context.Context, d *Dataset, epoch uint64, emit func(element) error) error {
		random := rand.New(rand.NewPCG(hashSeed(uint64(seed)), hashSeed(epoch)))
		var held []element
		defer func() { closeElements(held) }()
		draw := func() error {
			i, last := random.IntN(len(held)), len(held)-1
			e := held[i]
			held[i], held[last] = held[last], element{}
			held = held[:last]
			return emit(e)
		}
		err := d.each(ctx, epoch, func(e element) error {
			if held = append(held, e); len(held) < buffer {
				return nil
			}
			return draw()
		})
		for err == nil && len(held) > 0 {
			err = draw()
		}
		return err
	})
}

// hashSeed maps close numbers to unrelated ones.
func hashSeed(n uint64) uint64 { return rand.NewPCG(n, n).Uint64() }

// Repeat reads d count times, or [Forever], shuffled anew each time. It ends
// early if d turns out to be empty.
func (d *Dataset) Repeat(count int) *Dataset {
	if count < Forever {
		return invalid("Repeat needs a count of at least 0, or data.Forever, but got %d", count)
	}
	length := d.lengthAfter(func(n int) int {
		if n > 0 && (count == Forever || count > math.MaxInt/n) {
			return tf.Unknown
		}
		return n * count
	})
	return d.pick(length, func(ctx context.Context, d *Dataset, epoch uint64, emit func(element) error) error {
		for i, empty := 0, false; i != count && !empty; i++ {
			empty = true
			err := d.each(ctx, hashSeed(epoch)+uint64(i), func(e element) error {
				empty = false
				return emit(e)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Take keeps the first count elements, and reads no further.
func (d *Dataset) Take(count int) *Dataset {
	if count < 0 {
		return invalid("Take needs a count of at least 0, but got %d", count)
	}
	length := d.lengthAfter(func(n int) int { return min(n, count) })
	if first := d.reviewed(length, func(v rowplan.View) rowplan.View { return v }); first != nil {
		return first.like(d)
	}
	return d.pick(length, func(ctx context.Context, d *Dataset, epoch uint64, emit func(element) error) error {
		if count == 0 {
			return nil
		}
		taken := 0
		return d.eachWhile(ctx, epoch, func(e element) (bool, error) {
			taken++
			return taken < count, emit(e)
		})
	})
}

// Skip drops the first count elements.
func (d *Dataset) Skip(count int) *Dataset {
	if count < 0 {
		return invalid("Skip needs a count of at least 0, but got %d", count)
	}
	return d.strided(1, count)
}

// Shard keeps one element in every count, starting with that at index. Workers
// with the indices 0 to count-1 then see each element once between them.
func (d *Dataset) Shard(count, index int) *Dataset {
	if index < 0 || index >= count {
		return invalid("Shard needs an index from 0 to below the count, but got the count %d and the index %d", count, index)
	}
	return d.strided(count, index)
}

func (d *Dataset) strided(step, first int) *Dataset {
	length := d.lengthAfter(func(n int) int { return divideUp(n-first, step) })
	if part := d.reviewed(length, func(v rowplan.View) rowplan.View { return v.Every(step, first) }); part != nil {
		return part.like(d)
	}
	return d.pick(length, func(ctx context.Context, d *Dataset, epoch uint64, emit func(element) error) error {
		wait := first
		return d.each(ctx, epoch, func(e element) error {
			if wait > 0 {
				wait--
				e.close()
				return nil
			}
			wait = step - 1
			return emit(e)
		})
	})
}

// divideUp returns how many steps start within n, which may be negative.
func divideUp(n, step int) int {
	if n <= 0 {
		return 0
	}
	return (n-1)/step + 1
}
