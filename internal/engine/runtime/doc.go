// Package runtime starts TensorFlow, and owns what a process has only once: its devices,
// its place in a cluster, and its eager contexts. It knows nothing of tensors or graphs.
//
// Most programs have one context. A [Tenant], such as a served model, gets another, since
// thread pools belong to a context. For that, TF_OVERRIDE_GLOBAL_THREADPOOL is set while
// the first one is made, which also gives each session an intra-op pool of its own.
//
// A native call holds an OS thread, so the calls in progress are bounded, and shared out among tenants.
package runtime
