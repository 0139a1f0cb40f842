package main

import (
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/spf13/cobra"
)

// newRedisCommand serves Argo CD's cache from miniredis, which needs no installation.
func newRedisCommand() *cobra.Command {
	command := &cobra.Command{Use: "redis"}
	address := command.Flags().String("addr", "127.0.0.1:6379", "Where to listen.")
	command.RunE = func(*cobra.Command, []string) error {
		server := miniredis.NewMiniRedis()
		server.RequireAuth(os.Getenv("REDIS_PASSWORD"))
		if err := server.StartAddr(*address); err != nil {
			return err
		}
		// miniredis expires keys only when it is told that time has passed.
		for range time.Tick(time.Second) {
			server.FastForward(time.Second)
		}
		return nil
	}
	return command
}
