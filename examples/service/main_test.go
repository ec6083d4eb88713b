package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

func TestServiceLearnsFromDeliveries(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servingtest.Check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		defer listener.Close()
		ended <- serve(ctx, listener)
	}()
	defer func() { stop(); servingtest.Check(t, <-ended) }()
	url := "http://" + listener.Addr().String()
	estimate := func() (minutes float64) {
		_, text := servingtest.Send(url+"/v1/models/delivery:predict", `{"instances": [[4, 2]]}`)
		if _, err := fmt.Sscanf(text, `{"predictions":[%g]}`, &minutes); err != nil {
			t.Fatal(text)
		}
		return minutes
	}
	if got := estimate(); got != 21 {
		t.Fatalf("the embedded model says %v minutes, want 21", got)
	}

	var slower []delivery
	for i := range roundSize {
		km, stops := float32(1+i%7), float32(1+i%3)
		slower = append(slower, delivery{km, stops, 6 + 5*km + 3*stops})
	}
	body, err := json.Marshal(slower)
	servingtest.Check(t, err)
	if status, text := servingtest.Send(url+"/deliveries", string(body)); status != http.StatusAccepted {
		t.Fatal(status, text)
	}
	for start := time.Now(); estimate() == 21 && time.Since(start) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	if got := estimate(); math.Abs(got-32) > 0.5 {
		t.Errorf("after training it says %v minutes, want 32", got)
	}
}
