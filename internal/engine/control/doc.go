// Package control builds conditions and loops. Eagerly they are plain Go, so that a tape sees
// their ops. In a trace each is one If, Case or While node, whose bodies are functions.
package control
