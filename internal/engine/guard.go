package engine

// guards holds, by op, a check for arguments that would abort the process. It
// runs before the op does, and before the op is added to a trace.
var guards = map[string]func(n *Node) error{}
