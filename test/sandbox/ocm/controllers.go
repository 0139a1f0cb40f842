package ocm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// controllers is a set of stand-in controllers that watch the hub. Each start has a new cache, as a restarted program would.
type controllers struct {
	hub *kube.Cluster
	// config, if set, replaces the hub's own.
	config *rest.Config
	// namespace, if set, is all of the hub that they see.
	namespace string
	logPath   string
	setup     func(context.Context, ctrl.Manager) error

	mu   sync.Mutex
	halt func() // nil while stopped
}

func (c *controllers) start(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halt != nil {
		return nil
	}
	logFile, err := os.OpenFile(c.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(logFile)))
	background := ctrl.LoggerInto(context.WithoutCancel(ctx), logger)
	options := ctrl.Options{
		Scheme:      c.hub.Client.Scheme(),
		Logger:      logger,
		BaseContext: func() context.Context { return background },
		Metrics:     metricsserver.Options{BindAddress: "0"},
		Controller:  config.Controller{SkipNameValidation: new(true)},
	}
	if c.namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{c.namespace: {}}
	}
	mgr, err := ctrl.NewManager(cmp.Or(c.config, c.hub.Config), options)
	if err == nil {
		err = c.setup(ctx, mgr)
	}
	if err != nil {
		return fmt.Errorf("setting up controllers: %w", errors.Join(err, logFile.Close()))
	}

	running, cancel := context.WithCancel(background)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { _ = logFile.Close() }() // There is nowhere left to report a failure.
		if err := mgr.Start(running); err != nil {
			logger.Error(err, "The controllers failed")
		}
	}()
	c.halt = func() {
		cancel()
		<-done // The manager gives up on its controllers after its grace period.
	}
	return nil
}

func (c *controllers) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halt != nil {
		c.halt()
		c.halt = nil
	}
}
