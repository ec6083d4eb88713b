package serving

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// appendTEIError writes an error as the clients of Text Embeddings Inference read it.
func appendTEIError(dst []byte, message string, status int) []byte {
	kind := "Validation"
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		kind = "Overloaded"
	} else if status >= http.StatusInternalServerError {
		kind = "Backend"
	}
	return fmt.Appendf(tensorjson.AppendString(append(dst, `{"error":`...), message), `,"error_type":%q}`, kind)
}

// truncation is the part that all of its requests share.
type truncation struct {
	Truncate  *bool     `json:"truncate"`
	Direction rightOnly `json:"truncation_direction"`
}

func (t truncation) allowed() bool { return t.Truncate == nil || *t.Truncate }

type rightOnly struct{}

func (*rightOnly) UnmarshalText(direction []byte) error {
	if !strings.EqualFold(string(direction), "right") {
		return fmt.Errorf(`"truncation_direction" is %.40q, and only "right" is implemented`, direction)
	}
	return nil
}

// teiEmbed answers /embed.
func (e *exchange) teiEmbed(ctx context.Context, call wire.Call) error {
	request := struct {
		truncation
		Inputs     embeddingInput `json:"inputs"`
		Normalize  bool           `json:"normalize"`
		PromptName string         `json:"prompt_name"`
		Dimensions *int           `json:"dimensions"`
	}{Normalize: true}
	if err := e.decodeBody(&request); err != nil {
		return err
	}
	vectors, _, err := embedInput(ctx, call, request.Inputs, embeddingOptions{request.PromptName, request.Dimensions, request.Normalize, request.allowed()})
	if err != nil {
		return err
	}
	e.streamList("", len(vectors), func(dst []byte, i int) []byte { return e.appendVector(dst, vectors[i]) }, "")
	return nil
}

// byScore returns the indices of scores, from the highest.
func byScore(scores []float32) []int {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return order
}

// teiRerank answers /rerank.
func (e *exchange) teiRerank(ctx context.Context, call wire.Call) error {
	var request struct {
		truncation
		Query      *string      `json:"query"`
		Texts      list[string] `json:"texts"`
		RawScores  bool         `json:"raw_scores"`
		ReturnText bool         `json:"return_text"`
	}
	if err := e.decodeBody(&request); err != nil {
		return err
	}
	if request.Query == nil || len(request.Texts) == 0 {
		return wire.Errorf(tf.InvalidArgument, `the request needs a "query", and at least one of "texts"`)
	}
	inputs, err := textTensors(call, map[string][]string{textInput: slices.Repeat([]string{*request.Query}, len(request.Texts)), pairInput: request.Texts})
	if err != nil {
		return err
	}
	outputs, _, err := reranking.run(ctx, call, inputs, request.allowed())
	if err != nil {
		return err
	}
	logits := make([]float32, len(request.Texts))
	for i := range logits {
		// Of two labels, the second is a match.
		if row := outputs[logitsOutput].row(i); len(row) == 1 {
			logits[i] = row[0]
		} else {
			logits[i] = row[1] - row[0]
		}
	}
	order := byScore(logits)
	e.streamList("", len(order), func(dst []byte, rank int) []byte {
		i := order[rank]
		if dst = fmt.Appendf(dst, `{"index":%d,`, i); request.ReturnText {
			dst = append(tensorjson.AppendString(append(dst, `"text":`...), request.Texts[i]), ',')
		}
		score := logits[i]
		if !request.RawScores {
			score = float32(1 / (1 + math.Exp(float64(-score))))
		}
		return append(e.appendFloat32(append(dst, `"score":`...), score), '}')
	}, "")
	return nil
}

// A sequence is a list of one text or of a pair.
type sequence []string

func (s *sequence) UnmarshalJSON(data []byte) error {
	if err := (*list[string])(s).UnmarshalJSON(data); err != nil || len(*s) == 1 || len(*s) == 2 {
		return err
	}
	return errors.New(`"inputs" must be a text, a pair ["a", "b"], or a batch such as [["a"], ["b", "c"]]`)
}

// classificationInput is a text, a sequence, or a batch of sequences.
type classificationInput struct {
	sequences list[sequence]
	isBatch   bool
}

func (in *classificationInput) UnmarshalJSON(data []byte) error {
	first, depth := opening(data)
	switch *in = (classificationInput{list[sequence]{{""}}, depth > 1}); {
	case in.isBatch || first == 'n' && depth == 0:
		return in.sequences.UnmarshalJSON(data)
	case depth == 1:
		return in.sequences[0].UnmarshalJSON(data)
	}
	return json.Unmarshal(data, &in.sequences[0][0])
}

// teiPredict answers /predict.
func (e *exchange) teiPredict(ctx context.Context, call wire.Call) error {
	var request struct {
		truncation
		Inputs    classificationInput `json:"inputs"`
		RawScores bool                `json:"raw_scores"`
	}
	if err := e.decodeBody(&request); err != nil {
		return err
	}
	sequences, output := request.Inputs.sequences, probabilitiesOutput
	if len(sequences) == 0 {
		return wire.Errorf(tf.InvalidArgument, `the request has no "inputs"`)
	}
	if request.RawScores {
		output = logitsOutput
	}
	scores := make([][]float32, len(sequences))
	for _, names := range [][]string{{textInput}, {textInput, pairInput}} {
		var rows []int
		columns := map[string][]string{}
		for row, texts := range sequences {
			if len(texts) == len(names) {
				rows = append(rows, row)
				for i, name := range names {
					columns[name] = append(columns[name], texts[i])
				}
			}
		}
		if rows == nil {
			continue
		}
		inputs, err := textTensors(call, columns)
		if err != nil {
			return err
		}
		outputs, _, err := classification.run(ctx, call, inputs, request.allowed())
		if err != nil {
			return err
		}
		for i, row := range rows {
			scores[row] = outputs[output].row(i)
		}
	}
	labels := call.Version.(*Version).servable.Labels
	if request.Inputs.isBatch {
		e.streamList("", len(scores), func(dst []byte, i int) []byte { return e.appendClasses(dst, scores[i], labels) }, "")
	} else {
		e.answer = e.appendClasses(e.answer, scores[0], labels)
	}
	return nil
}

// appendClasses writes every class, the likeliest first. One that has no label goes by its number.
func (e *exchange) appendClasses(dst []byte, scores []float32, labels []string) []byte {
	order := byScore(scores)
	return tensorjson.AppendList(dst, len(order), func(dst []byte, rank int) []byte {
		class := order[rank]
		label := strconv.Itoa(class)
		if class < len(labels) {
			label = labels[class]
		}
		dst = e.appendFloat32(append(dst, `{"score":`...), scores[class])
		return append(tensorjson.AppendString(append(dst, `,"label":`...), label), '}')
	})
}
