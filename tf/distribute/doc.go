// Package distribute runs the same computation on several devices and processes
// in step, on TensorFlow's collective ops. Keras's Fit uses it by itself; use it
// directly for a training loop of your own.
//
// A worker is a process, and a replica is one device of a worker. The environment
// variable TF_CONFIG describes the workers:
//
//	{"cluster": {"worker": ["10.0.0.1:2222", "10.0.0.2:2222"]}, "task": {"type": "worker", "index": 0}}
//
// The chief is the task of type "chief" if there is one, and otherwise worker 0.
// Without TF_CONFIG the process is the only worker.
//
// If TF_CONFIG names several workers, a program that imports this package starts
// TensorFlow's server at its first op, on its own address alone. The server has no
// authentication or encryption and runs any graph that it is sent, so the network
// must be trusted.
//
// Every worker must make the same calls of this package in the same order. After
// a failure in a cluster all later collectives fail too: restart the processes.
package distribute
