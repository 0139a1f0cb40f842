// Package loop runs a simulator's function whenever an object that it watches changes.
package loop

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	syncTimeout = time.Minute
	minRetry    = 50 * time.Millisecond
	maxRetry    = 2 * time.Second
	// settleTime folds a burst of changes into one pass.
	settleTime = 20 * time.Millisecond
)

// Loop is a cache of some kinds, and a function that runs when they change.
type Loop struct {
	// Cache reads the watched kinds.
	Cache client.Reader

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	wake    chan struct{}
	logFile *os.File
	log     *log.Logger
}

// New watches the kinds of the given objects until Stop. Errors go to NAME.log in the cluster's
// directory. The context bounds only the wait for the cache to fill.
func New(ctx context.Context, cluster *kube.Cluster, name string, kinds ...client.Object) (*Loop, error) {
	file, err := os.OpenFile(filepath.Join(cluster.Dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the log of %s: %w", name, err)
	}
	l := &Loop{wake: make(chan struct{}, 1), logFile: file, log: log.New(file, "", log.Ltime|log.Lmicroseconds)}
	l.ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := l.watch(ctx, cluster, kinds); err != nil {
		l.Stop()
		return nil, fmt.Errorf("starting the watches of %s: %w", name, err)
	}
	return l, nil
}

func (l *Loop) watch(ctx context.Context, cluster *kube.Cluster, kinds []client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	informers, err := cache.New(cluster.Config, cache.Options{
		Scheme:                      cluster.Client.Scheme(),
		Mapper:                      cluster.Client.RESTMapper(),
		ReaderFailOnMissingInformer: true,
		DefaultWatchErrorHandler:    func(_ context.Context, _ *toolscache.Reflector, err error) { l.Log(err) },
	})
	if err != nil {
		return err
	}
	l.Cache = informers
	for _, kind := range kinds {
		informer, err := informers.GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { l.Wake() },
			UpdateFunc: func(any, any) { l.Wake() },
			DeleteFunc: func(any) { l.Wake() },
		}); err != nil {
			return err
		}
	}
	l.running.Go(func() { l.Log(informers.Start(l.ctx)) })
	if !informers.WaitForCacheSync(ctx) {
		return errors.New("the cache did not fill")
	}
	return nil
}

// Run calls pass in the background: now, after every change, and again after it has failed.
func (l *Loop) Run(pass func(context.Context) error) {
	l.running.Go(func() {
		for delay := minRetry; ; {
			var retry <-chan time.Time
			if err := pass(l.ctx); err != nil {
				l.Log(err)
				retry, delay = time.After(delay), min(2*delay, maxRetry)
			} else {
				delay = minRetry
			}
			time.Sleep(settleTime)
			select {
			case <-l.ctx.Done():
				return
			case <-l.wake:
			case <-retry:
			}
		}
	})
}

// Wake asks for a pass.
func (l *Loop) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Log records an error, if there is one.
func (l *Loop) Log(err error) {
	if err != nil && l.ctx.Err() == nil {
		l.log.Print(err)
	}
}

// Stop ends the watches and waits for the current pass. It may be called more than once.
func (l *Loop) Stop() {
	l.cancel()
	l.running.Wait()
	_ = l.logFile.Close() // It fails only if it is closed already.
}
