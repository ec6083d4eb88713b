package bucket

// Tests make these limits small.
var (
	MaxSilence = &maxSilence
	MaxObjects = &maxObjects
)
