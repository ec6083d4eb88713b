package pretrained

import (
	"math/bits"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var mpnet = family{class: "MPNet", prefix: "mpnet.", heads: textHeads, design: designMPNet}

type mpnetConfig struct {
	bertConfig
	_ struct{} `keras:"relative_attention_num_buckets,only=32"`
}

const (
	distanceBuckets = 32
	farthestBucket  = 128 // the distance past which all are alike
)

func designMPNet(b *builder) (design, error) {
	c, err := familyConfig[mpnetConfig](b)
	if err != nil {
		return design{}, err
	}
	e := robertaEncoder(b, c.bertConfig)
	e.tokenTypes, e.padID, e.attentionNorm = 0, 1, "attention.LayerNorm"
	a := &e.attention
	a.query, a.key, a.value, a.output = "attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o"
	e.positionBias = func(order *tf.Tensor) *tf.Tensor {
		ahead := order.ExpandDims(1).Sub(order.ExpandDims(2)).Maximum(-farthestBucket).Minimum(farthestBucket)
		table := bucketsByDistance()
		buckets := table.Gather(ahead.Add(farthestBucket), 0)
		return b.apply("encoder.relative_attention_bias", &layers.Embedding{InputDim: distanceBuckets, OutputDim: c.Heads}, buckets).Transpose(0, 3, 1, 2)
	}
	return e.design(b)
}

// bucketsByDistance gives the bucket of a key by how far it lies ahead of the query, from -farthestBucket on.
// Each direction has half of them: one for each distance below 8, and then two for each doubling.
func bucketsByDistance() *tf.Tensor {
	const half, exact = distanceBuckets / 2, distanceBuckets / 4
	table := make([]int32, 2*farthestBucket+1)
	for distance := 1; distance <= farthestBucket; distance++ {
		bucket := distance
		if distance >= exact {
			bucket = min(exact+bits.Len(uint(distance*distance/(exact*exact)))-1, half-1)
		}
		table[farthestBucket-distance], table[farthestBucket+distance] = int32(bucket), int32(half+bucket)
	}
	return tf.FromSlice(table)
}
