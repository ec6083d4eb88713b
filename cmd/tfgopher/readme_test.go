package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
)

func TestTheReadmesCommandsGoFromATableToAService(t *testing.T) {
	_, section, _ := strings.Cut(string(fixture.ReadFile(t, "../../README.md")), "## From a table to answers")
	section, _, _ = strings.Cut(section, "\n## ")
	w := workplace{t, t.TempDir()}
	expect.NoError(t, os.CopyFS(w.dir, os.DirFS("../../examples/table")))
	t.Chdir(w.dir)

	printed, address := map[string]string{}, ""
	for _, command := range regexp.MustCompile(`(?m)(?:^|&& )tfgopher ([^&\n]*)`).FindAllStringSubmatch(section, -1) {
		if args := strings.Fields(command[1]); args[0] == "serve" {
			address, _ = startServe(t, args[1:]...)
		} else {
			stdout, stderr := w.do(args...)
			printed[args[0]] = stdout + stderr
		}
	}
	for command, want := range map[string]string{
		"train":    `(?s)customer_id +id +left out.*joined +date.*classification.*Always no`,
		"evaluate": `(?s)AUC +0\.(8[5-9]|9).*Confusion matrix.*Importance`,
		"predict":  `Scored 10 rows`,
	} {
		if !regexp.MustCompile(want).MatchString(printed[command]) {
			t.Errorf("%s printed %s", command, printed[command])
		}
	}
	if got := w.column(string(fixture.ReadFile(t, "scored.csv")), "probability_yes"); len(got) != 10 {
		t.Errorf("got the probabilities %q", got)
	}
	if got, _ := w.do("inspect", "models/churn/1"); !strings.Contains(got, "It can be batched") {
		t.Errorf("inspect printed %s", got)
	}
	curl := regexp.MustCompile(`curl localhost:8501(\S+) -d '(.*)'`).FindStringSubmatch(section)
	wantServed(t, address+curl[1], curl[2], `"prediction":"yes"`)

	if _, log := w.do("train", "churn.keras", "--x", "test.csv", "--epochs=3", "--patience=1", "--class-weight=balanced", "--out", "churn.keras"); !strings.Contains(log, "Kept the weights") {
		t.Errorf("training again printed %s", log)
	}
	if got, _ := w.do("evaluate", "churn.keras", "--x", "customers.csv", "--importance=false"); !regexp.MustCompile(`AUC +0\.(8[5-9]|9)`).MatchString(got) {
		t.Errorf("after training again, got %s", got)
	}
}
