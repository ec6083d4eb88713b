package workarounds

import (
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

// memoryLimit returns the most bytes that large tensors may take together: the user's
// setting, or else the least of the machine's memory and the limits of the process's cgroups.
func memoryLimit(root fs.FS, setting string) uint64 {
	if limit, err := strconv.ParseUint(strings.TrimSpace(setting), 10, 63); err == nil {
		return limit
	}
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // what is missing sets no limit
		return string(text)
	}
	limit := uint64(math.MaxInt64)
	lower := func(number string, unit uint64) {
		if n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 63); err == nil {
			limit = min(limit, n*unit)
		}
	}
	_, total, _ := strings.Cut(read("proc/meminfo"), "MemTotal:")
	total, _, _ = strings.Cut(total, "kB")
	lower(total, 1<<10)
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, group, _ := strings.Cut(strings.TrimSpace(line), ":/")
		// A parent's limit holds too, and a container sees its own group as the root.
		for group, last := "/"+group, ""; group != last; group, last = path.Dir(group), group {
			if strings.HasPrefix(line, "0::") {
				lower(read(path.Join("sys/fs/cgroup", group, "memory.max")), 1)
			} else if strings.Contains(line, ":memory:") {
				lower(read(path.Join("sys/fs/cgroup/memory", group, "memory.limit_in_bytes")), 1)
			}
		}
	}
	return limit
}
