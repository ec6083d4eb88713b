package main

import (
	"math/rand/v2"
	"strings"
)

// maxReviews is well below the number of sentences that the lists allow.
const maxReviews = 20_000

var (
	openings = []string{"Honestly, the", "The", "I thought the", "For the price, the", "WOW. The", "We agreed that the", "This time the"}
	subjects = []string{"soup", "film", "room", "battery", "service", "plot", "coffee", "keyboard", "view", "music"}
	verbs    = [2][]string{{"was", "was really", "is quite"}, {"was not", "was never", "isn't"}}
	verdicts = [2][]string{
		{"awful", "dull", "poor", "dreadful", "disappointing", "bad"},
		{"great", "lovely", "good", "superb", "delightful", "excellent"},
	}
	endings = []string{".", "!", ", if you ask me.", " on Tuesday.", "...", ", as my sister said."}
)

// makeUpReviews returns different sentences, each with 1 for praise and 0 for a complaint.
// Half are negated, so no single word gives the answer away.
func makeUpReviews(count int) (texts []string, labels []float32) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(words []string) string { return words[random.IntN(len(words))] }
	for seen := map[string]bool{}; len(texts) < count; {
		negated, good := random.IntN(2), random.IntN(2)
		text := strings.Join([]string{pick(openings), pick(subjects), pick(verbs[negated]), pick(verdicts[good])}, " ") + pick(endings)
		if !seen[text] {
			seen[text], texts, labels = true, append(texts, text), append(labels, float32(good^negated))
		}
	}
	return texts, labels
}
