package runtime

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// OpDefs returns the definition of every registered op.
func OpDefs() ([]*tfpb.OpDef, error) {
	serialized, err := libtf.OpList()
	if err != nil {
		return nil, err
	}
	var list tfpb.OpList
	err = proto.Unmarshal(serialized, &list)
	return list.GetOp(), err
}

// KernelDevices returns the types of device for which an op has a kernel.
func KernelDevices(op string) ([]string, error) {
	serialized, err := libtf.Kernels(op)
	if err != nil {
		return nil, base.Wrap(err)
	}
	var list tfpb.KernelList
	err = proto.Unmarshal(serialized, &list)
	return xslices.Map(list.Kernel, (*tfpb.KernelDef).GetDeviceType), err
}
