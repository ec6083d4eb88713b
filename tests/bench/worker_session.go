package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// prepareSession repeats a bare TF_SessionRun, with default options, on one row of the MLP.
func prepareSession(j job) (runner, error) {
	file, err := os.ReadFile(filepath.Join(j.Path, "saved_model.pb"))
	var saved tfpb.SavedModel
	if err := errors.Join(err, proto.Unmarshal(file, &saved)); err != nil {
		return nil, err
	}
	meta := saved.MetaGraphs[0]
	graph, session, err := restoreSession(meta, filepath.Join(j.Path, "variables", "variables"))
	if err != nil {
		return nil, err
	}
	signature := meta.SignatureDef[saving.DefaultSignature]
	var feeds, fetches []libtf.Output
	for _, info := range signature.Inputs {
		feeds, err = findTensor(graph, info.GetName())
	}
	for _, info := range signature.Outputs {
		if err == nil {
			fetches, err = findTensor(graph, info.GetName())
		}
	}
	ones, onesErr := tf.Ones(tf.Float32, 784).Bytes()
	row, rowErr := libtf.NewTensor(libtf.DataType(tf.Float32), []int{1, 784}, ones)
	return repeating(func() error {
		outputs, err := session.Run(nil, feeds, []libtf.Tensor{row}, fetches, nil)
		for _, output := range outputs {
			_ = slices.Clone(output.Data())
			output.Delete()
		}
		return err
	}), errors.Join(err, onesErr, rowErr)
}

func restoreSession(meta *tfpb.MetaGraphDef, checkpoint string) (*libtf.Graph, *libtf.Session, error) {
	def, defErr := proto.Marshal(meta.GraphDef)
	graph, graphErr := libtf.NewGraph()
	if err := errors.Join(defErr, graphErr); err != nil {
		return nil, nil, err
	}
	if err := graph.Import(def); err != nil {
		return nil, nil, err
	}
	session, sessionErr := libtf.NewSession(graph, nil)
	feeds, feedErr := findTensor(graph, meta.SaverDef.FilenameTensorName)
	restore, restoreErr := graph.Operation(meta.SaverDef.RestoreOpName)
	path, pathErr := libtf.NewStringTensor(nil, []string{checkpoint})
	if err := errors.Join(sessionErr, feedErr, restoreErr, pathErr); err != nil {
		return nil, nil, err
	}
	defer path.Delete()
	_, err := session.Run(nil, feeds, []libtf.Tensor{path}, nil, []libtf.Operation{restore})
	return graph, session, err
}

// findTensor returns a list of the one tensor with a name like "node:0".
func findTensor(graph *libtf.Graph, name string) ([]libtf.Output, error) {
	node, number, _ := strings.Cut(name, ":")
	index, indexErr := strconv.Atoi(number)
	operation, err := graph.Operation(node)
	if err := errors.Join(indexErr, err); err != nil {
		return nil, err
	}
	return operation.Outputs()[index : index+1], nil
}
