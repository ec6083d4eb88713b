package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// A load is clients that each send one request after another, on a connection of
// their own. They write prepared bytes, since they share the cores with the server.
type load struct {
	address string
	clients int
	message []byte
}

func newLoad(address string, clients int, dims []int) load {
	body := `{"instances": [` + randomArray(rand.New(rand.NewPCG(1, 2)), dims) + `]}`
	return load{address, clients, fmt.Appendf(nil,
		"POST /v1/models/m:predict HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", address, len(body), body)}
}

func randomArray(random *rand.Rand, dims []int) string {
	if len(dims) == 0 {
		return fmt.Sprintf("%.4f", random.Float64())
	}
	items := make([]string, dims[0])
	for i := range items {
		items[i] = randomArray(random, dims[1:])
	}
	return "[" + strings.Join(items, ",") + "]"
}

// apply returns the seconds between answers, and the 99th percentile of their latency.
func (l load) apply(duration time.Duration) (interval, percentile99 float64, err error) {
	latencies, errs := make([][]float64, l.clients), make([]error, l.clients)
	start := time.Now()
	var wg sync.WaitGroup
	for i := range l.clients {
		wg.Go(func() { latencies[i], errs[i] = l.client(start.Add(duration)) })
	}
	wg.Wait()
	elapsed, all := time.Since(start).Seconds(), slices.Concat(latencies...)
	if err := errors.Join(errs...); err != nil {
		return 0, 0, err
	}
	slices.Sort(all)
	return elapsed / float64(len(all)), all[len(all)*99/100], nil
}

func (l load) client(end time.Time) (latencies []float64, err error) {
	conn, err := net.Dial("tcp", l.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(end.Add(time.Minute)); err != nil {
		return nil, err
	}
	for responses := bufio.NewReader(conn); len(latencies) == 0 || time.Now().Before(end); {
		start := time.Now()
		if _, err := conn.Write(l.message); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(responses, nil)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		if response.StatusCode != http.StatusOK || !bytes.Contains(body, []byte(`"predictions"`)) {
			return nil, fmt.Errorf("want predictions, got %s: %s", response.Status, body)
		}
		latencies = append(latencies, time.Since(start).Seconds())
	}
	return latencies, nil
}
