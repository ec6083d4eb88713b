package workarounds

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestMemoryLimit(t *testing.T) {
	const meminfo = "MemTotal:        8 kB\nMemFree:  1 kB\n"
	for name, c := range map[string]struct {
		files   map[string]string
		setting string
		want    uint64
	}{
		"nothing known": {want: math.MaxInt64},
		"machine":       {files: map[string]string{"proc/meminfo": meminfo}, want: 8 << 10},
		"setting":       {files: map[string]string{"proc/meminfo": meminfo}, setting: "100000", want: 100000},
		"unlimited group": {files: map[string]string{
			"proc/meminfo": meminfo, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n",
		}, want: 8 << 10},
		"parent group": {files: map[string]string{
			"proc/meminfo": meminfo, "proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "7000\n", "sys/fs/cgroup/a/memory.max": "5000\n",
		}, want: 5000},
		"container under cgroup v1": {files: map[string]string{
			"proc/meminfo": meminfo, "proc/self/cgroup": "5:cpu:/docker/1\n4:memory:/docker/1\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096\n",
		}, want: 4096},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryLimit(root, c.setting); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
