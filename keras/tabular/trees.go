package tabular

import (
	"context"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/tabular/internal/boosting"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	// Trees learn from a sample of at most so many rows and values.
	treeRows, treeValues = 60_000, 8 << 20
	// maxTreeClasses is the most classes that get trees, whose cost grows with them.
	maxTreeClasses = 12
	// missingForTrees is below every number that they see.
	missingForTrees = -2 * largest
)

// trees find the sharp rules, among many useless columns, that networks need far more rows for.
// A model's scores are a blend of theirs and the networks'.
type trees struct {
	forests []boosting.Forest // one that held out each fold, and last the model's, if that is another
	share   float32           // of the blend; 0 if the model has no trees
}

func (t trees) final() boosting.Forest { return t.forests[len(t.forests)-1] }

// forTrees returns a copy of a record with only finite values.
func forTrees(record []float32) []float32 {
	finite := make([]float32, len(record))
	for i, x := range record {
		if finite[i] = min(max(x, -largest), largest); math.IsNaN(float64(x)) {
			finite[i] = missingForTrees
		}
	}
	return finite
}

// growForests returns none where trees cannot help.
func (s *samples) growForests(ctx context.Context, seed int64) ([]boosting.Forest, error) {
	if s.objective.classes > maxTreeClasses {
		return nil, nil
	}
	size := min(treeRows, treeValues/s.width)
	records, err := s.training.sample(size, forTrees)
	if err != nil {
		return nil, err
	}
	if s.heldOut != s.training {
		heldOut, err := s.heldOut.sample(size/3, forTrees)
		if err != nil {
			return nil, err
		}
		records = append(records, heldOut...)
	}
	columns := treeColumns(s.slots, records)
	if len(columns) == 0 {
		return nil, nil
	}
	return boosting.Grow(ctx, boosting.Problem{
		Rows: records, Columns: columns, Outputs: s.objective.outputs(), Seed: uint64(seed), Forests: s.plan.folds + 1,
		HoldsOut: func(forest, row int) bool { return s.plan.holdsOut(forest, s.foldOf(records[row])) },
		Loss: func(row int, scores, slopes, curvatures []float32) float64 {
			y := s.labelOf(records[row])
			return s.objective.derive(y, s.weightOf(y), scores, slopes, curvatures)
		},
	})
}

// treeColumns cuts each number and category into bins. Texts are left to the networks.
func treeColumns(slots []slot, records [][]float32) (columns []boosting.Column) {
	bins := min(int(2*math.Sqrt(float64(len(records)))), boosting.MaxBins-2)
	for _, s := range slots {
		var values []float32
		for _, record := range records {
			if x := record[s.start]; x != missingForTrees {
				values = append(values, x)
			}
		}
		slices.Sort(values)
		edges := binEdges(values, bins)
		if s.width > 1 || len(edges) == 0 || len(edges) == 1 && len(values) == len(records) {
			continue
		}
		cuts := []float32{2 * missingForTrees, (missingForTrees - largest) / 2}
		for _, edge := range edges[:len(edges)-1] {
			next, _ := slices.BinarySearch(values, math.Nextafter32(edge, math.MaxFloat32))
			cuts = append(cuts, (edge+values[next])/2)
		}
		columns = append(columns, boosting.Column{Place: int32(s.start), Cuts: append(cuts, largest), Unordered: s.codes > 0})
	}
	return columns
}

// blend turns the networks' scores for a held-out record into the model's, for each of some shares.
func (s *samples) blend(forests []boosting.Forest, record, networks []float32, shares ...float32) (blends [][]float32) {
	own := networks
	if len(forests) > 0 {
		own = forests[s.foldOf(record)].Scores(nil, forTrees(record))
	}
	for _, share := range shares {
		scores := slices.Clone(networks)
		for i := range scores {
			scores[i] += share * (own[i] - networks[i])
		}
		blends = append(blends, scores)
	}
	return blends
}

// inGraph blends the networks' symbolic scores with those of the model's forest.
func (t trees) inGraph(packed, networks *tf.Tensor) (*tf.Tensor, error) {
	if t.share == 0 {
		return networks, nil
	}
	forest := t.final()
	count, depth, outputs := len(forest.Trees), len(forest.Trees[0].Questions), len(forest.Base)
	var questions []boosting.Question // by level, and then by tree
	var bits, firstLeaves, leaves []float32
	for level := range depth {
		for _, tree := range forest.Trees {
			questions = append(questions, tree.Questions[level])
		}
		bits = append(bits, float32(int(1)<<level))
	}
	// The forest is a mean, and not a sum, so that a step of further training moves it no more than any weight.
	for i, tree := range forest.Trees {
		firstLeaves = append(firstLeaves, float32(i<<depth))
		for j, score := range tree.Leaves {
			leaves = append(leaves, t.share*(score*float32(count)+forest.Base[j%outputs]))
		}
	}
	x := tf.Where(packed.IsNaN(), float32(missingForTrees), packed.Maximum(-largest).Minimum(largest))
	x = x.Gather(listOf(questions, func(q boosting.Question) int32 { return q.Place }), 1)
	x = x.Greater(listOf(questions, func(q boosting.Question) float32 { return q.Low })).
		And(x.LessEqual(listOf(questions, func(q boosting.Question) float32 { return q.High })))
	x = layers.Apply(&layers.Reshape{TargetShape: []int{depth, count}}, x.Cast(tf.Float32))
	leaf := x.Mul(tf.FromSlice(bits, depth, 1)).Sum(1).Add(tf.FromSlice(firstLeaves)).Cast(tf.Int32)
	lookup := &layers.Embedding{InputDim: count << depth, OutputDim: outputs, EmbeddingsInitializer: initializers.Zeros{}}
	scores := layers.Apply(&layers.GlobalAveragePooling1D{}, layers.Apply(lookup, leaf)).Add(networks.Mul(1 - t.share))
	if err := scores.Err(); err != nil {
		return nil, err
	}
	values := tf.FromSlice(leaves, count<<depth, outputs)
	defer values.Close()
	return scores, lookup.Variables()[0].Assign(nil, values)
}
