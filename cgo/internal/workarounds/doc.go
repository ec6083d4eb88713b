// Package workarounds holds what is done to TensorFlow's library, beside calling its C API, to
// make it a good guest in a service. Package libtf calls it, and so stays a plain binding.
//
// What needs a private symbol or layout is applied only to the wheels that it was tested on.
// TFGOPHER_NO_WORKAROUNDS=1 turns off all but the settings and the confinement. Answers are the
// same either way.
//
// # Settings
//
// Before loading, three variables are set unless the user has set them. They go into C's
// environment. A program that os/exec starts does not inherit them, and one that C starts does.
//
//   - TF_CPP_MIN_LOG_LEVEL=2 leaves only errors in the log.
//   - TF_ENABLE_ONEDNN_OPTS=1, for a pinned wheel on x86-64 Linux with AVX2. TensorFlow turns
//     oneDNN on only for newer CPUs, but its convolutions are faster with AVX2 too. Other builds
//     of it abort on mistakes that the wheel reports.
//   - TF_ONEDNN_USE_SYSTEM_ALLOCATOR=1. With oneDNN on, tensors of 256 KiB and more otherwise
//     come from a BFC allocator that never shrinks. When that cannot satisfy a request it waits
//     10 seconds for memory, and holds meanwhile a lock that every other tensor needs.
//
// # The pool (pool.c, private)
//
// With malloc in place of the BFC allocator, each large tensor is mapped afresh, and a training
// step spends much of its time in page faults. So two methods of oneDNN's allocator are replaced
// by a pool, which reuses freed blocks by best fit. It holds at most a quarter more than recent
// work has needed, and returns everything within 8 seconds of the last allocation, or at once
// in [ReleaseMemory]. It refuses a tensor at once if the total would pass the memory of the
// machine or cgroup, or TF_MKL_ALLOC_MAX_BYTES. A user who sets TF_ONEDNN_USE_SYSTEM_ALLOCATOR
// gets the allocator that it names, and no pool.
//
// # oneDNN's primitives (primitives.c, private)
//
// oneDNN compiles a primitive for each shape of a convolution, pool or product, and TensorFlow
// keeps 1,024 of them in every thread that has run one, with no setting. Go calls from many
// threads, so inputs of varying sizes would take gigabytes. Insertions into those caches are
// redirected, to bound the distinct primitives of all threads together: 1,024, and 256 more
// for each further eager context, since each served model has one.
//
// # A quiet start (quiet.c, partly private)
//
// The library logs a banner before it reads its log level. So while it loads, C's stderr is a
// stream that drops such lines. One harmless error, which is logged once in a process, is
// provoked at that time so that it is dropped too.
//
// # The linker's tables (trim.c)
//
// Linking reads about 115 MB of symbol names and relocations, few of which are needed again.
// Their pages are unmapped afterwards, and stay in the system's file cache.
//
// # Confinement (confine.c)
//
// The server of a cluster has no authentication, binds every interface, and has no setting
// against that. So while it starts, the calls of bind that its own libraries make are redirected
// to one address. That is a matter of safety, so it has no off switch: it counts the calls that
// it has redirected, and a cluster does not start where there were none.
package workarounds
