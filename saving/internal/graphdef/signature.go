package graphdef

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Ports are the inputs or the outputs of a signature.
type Ports struct {
	Specs   []tf.Spec // Named by key.
	Tensors []string  // Their names in the graph.
}

// Flatten lists infos in the order of their keys, which is also the order of a
// signature function's results. A sparse or ragged tensor gives one port for each part.
func Flatten(infos map[string]*tfpb.TensorInfo) Ports {
	var p Ports
	for _, key := range slices.Sorted(maps.Keys(infos)) {
		p.addInfo(key, infos[key])
	}
	return p
}

// Add adds a port.
func (p *Ports) Add(spec tf.Spec, tensor string) {
	p.Specs, p.Tensors = append(p.Specs, spec), append(p.Tensors, tensor)
}

// Infos is the inverse of [Flatten], for dense tensors.
func (p Ports) Infos() map[string]*tfpb.TensorInfo {
	infos := map[string]*tfpb.TensorInfo{}
	for i, spec := range p.Specs {
		infos[spec.Name] = &tfpb.TensorInfo{
			Encoding: &tfpb.TensorInfo_Name{Name: p.Tensors[i]}, Dtype: tfpb.DataType(spec.DType), TensorShape: ShapeProto(spec.Shape),
		}
	}
	return infos
}

func (p *Ports) addInfo(key string, info *tfpb.TensorInfo) {
	spec := Spec(key, info.GetDtype(), info.GetTensorShape())
	if sparse := info.GetCooSparse(); sparse != nil {
		rank := spec.Shape.Rank()
		p.Add(tf.Spec{Name: key + "/indices", DType: tf.Int64, Shape: tf.Shape{tf.Unknown, rank}}, sparse.IndicesTensorName)
		p.Add(tf.Spec{Name: key + "/values", DType: spec.DType, Shape: tf.Shape{tf.Unknown}}, sparse.ValuesTensorName)
		p.Add(tf.Spec{Name: key + "/dense_shape", DType: tf.Int64, Shape: tf.Shape{rank}}, sparse.DenseShapeTensorName)
	} else if composite := info.GetCompositeTensor(); composite != nil {
		for i, part := range composite.Components {
			p.addInfo(key+"/"+partName(composite.TypeSpec.GetTypeSpecClass(), i), part)
		}
	} else {
		p.Add(spec, info.GetName())
	}
}

func partName(class tfpb.TypeSpecProto_TypeSpecClass, i int) string {
	switch {
	case class == tfpb.TypeSpecProto_SPARSE_TENSOR_SPEC && i < 3:
		return []string{"indices", "values", "dense_shape"}[i]
	case class == tfpb.TypeSpecProto_RAGGED_TENSOR_SPEC && i == 0:
		return "values"
	case class == tfpb.TypeSpecProto_RAGGED_TENSOR_SPEC:
		return fmt.Sprint("row_splits_", i-1)
	}
	return fmt.Sprint(i)
}
