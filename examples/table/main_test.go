package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheHandlerTellsWhoWillLeave(t *testing.T) {
	handler := train(t.Context())
	for body, want := range map[string]string{
		`{"plan": "basic", "joined": "2024-06-01", "supportCalls": 4, "autopay": false}`: `{"Churns":true,"Probabilities":[`,
		`{"plan": "family", "joined": "2021-06-01", "supportCalls": 0, "autopay": true}`: `{"Churns":false,"Probabilities":[`,
		`{"joined": "long ago"}`: "want a date",
	} {
		response := httptest.NewRecorder()
		handler(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s: got %s, want %s", body, response.Body, want)
		}
	}
}
