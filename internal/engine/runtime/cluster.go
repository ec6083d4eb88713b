package runtime

import (
	"fmt"
	"net/netip"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Cluster is the processes that train together.
type Cluster struct {
	Addresses []string // the chief's first
	Index     int      // of this process
	Listen    netip.AddrPort
}

// FindCluster returns the cluster to join as the runtime starts, or nil: a context
// cannot join later. Package distribute replaces it as it is initialized, so that a
// program which cannot train never listens.
var FindCluster = func() (*Cluster, error) { return nil, nil }

func (o Options) findCluster() (*Cluster, error) {
	if o.NoCluster {
		return nil, nil
	}
	return FindCluster()
}

// All tasks are of one job, whatever TF_CONFIG calls them, so that they sort by index.
const job = "worker"

func taskName(index int) string { return fmt.Sprintf("/job:%s/replica:0/task:%d", job, index) }

func (rt *nativeRuntime) join(cluster *Cluster) error {
	tasks := map[int32]string{}
	for i, address := range cluster.Addresses {
		tasks[int32(i)] = address
	}
	config := proto.CloneOf(rt.config)
	config.Experimental = &tfpb.ConfigProto_Experimental{CollectiveGroupLeader: taskName(0)}
	server, err := proto.Marshal(&tfpb.ServerDef{
		Cluster: &tfpb.ClusterDef{Job: []*tfpb.JobDef{{Name: job, Tasks: tasks}}},
		JobName: job, TaskIndex: int32(cluster.Index), Protocol: "grpc", DefaultSessionConfig: config,
	})
	if err != nil {
		return err
	}
	rt.cluster = cluster
	return rt.main.context.EnableCollectives(server, cluster.Listen)
}

// JoinedCluster starts the runtime, and returns the cluster that it is in, or nil.
func JoinedCluster() (*Cluster, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	return rt.cluster, nil
}

// Check asks whether another process is running, and has not restarted.
func (*Cluster) Check(index int, timeout time.Duration) error {
	return global.started.Load().main.context.CheckPeer(taskName(index), timeout)
}

// Abort fails this process's collective ops, for good.
func (*Cluster) Abort(message string) { global.started.Load().main.context.AbortCollectives(message) }
