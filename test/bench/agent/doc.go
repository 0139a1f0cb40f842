// Package agent holds the benchmarks of the agent. Each starts a sandbox cluster with real OLM, and
// fails only if the work does, never because of a figure.
//
//	go -C test test -run '^$' -bench . -benchtime 1x -timeout 30m ./bench/agent
package agent
