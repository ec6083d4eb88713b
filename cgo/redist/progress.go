package redist

import (
	"context"
	"io"
)

// Progress says how far one step of an install has come.
type Progress struct {
	// Step is text for people, such as "downloading NAME".
	Step string
	// Done and Total count bytes. Total is 0 if it is unknown.
	Done, Total int64
}

// A job carries what every step of one install needs.
type job struct {
	ctx      context.Context
	progress func(Progress)
	tools    *toolbox
}

// A progressTracker reports the progress of one step.
type progressTracker struct {
	job
	state Progress
}

func (j job) step(name string, total int64) *progressTracker {
	m := &progressTracker{job: j, state: Progress{Step: name, Total: total}}
	m.set(0)
	return m
}

func (m *progressTracker) set(done int64) {
	m.state.Done = done
	if m.progress != nil {
		m.progress(m.state)
	}
}

// watch counts what is read from r, and stops the reading on cancellation.
func (m *progressTracker) watch(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := m.ctx.Err(); err != nil {
			return 0, err
		}
		n, err := r.Read(p)
		m.set(m.state.Done + int64(n))
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
