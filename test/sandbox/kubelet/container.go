package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	minBackOff = 200 * time.Millisecond
	maxBackOff = 10 * time.Second
	// unreadyProbePeriod replaces the probe's own period until it passes, so that tests need not wait.
	unreadyProbePeriod = 200 * time.Millisecond
)

// container keeps one program running.
type container struct {
	kubelet *Kubelet
	pod     *corev1.Pod
	spec    *corev1.Container

	program  atomic.Pointer[Program]
	state    atomic.Pointer[state]
	restarts int32
	cancel   context.CancelFunc
	done     chan struct{}
}

func (k *Kubelet) startContainer(ctx context.Context, pod *corev1.Pod, spec *corev1.Container, restarts int32) *container {
	ctx, cancel := context.WithCancel(ctx)
	c := &container{kubelet: k, pod: pod, spec: spec, restarts: restarts, cancel: cancel, done: make(chan struct{})}
	c.state.Store(&state{waiting: reasonCreating, restarts: restarts})
	go func() {
		c.run(ctx)
		close(c.done)
		k.loop.Wake()
	}()
	return c
}

func (c *container) currentState() state { return *c.state.Load() }

func (c *container) report(s state) {
	s.restarts = c.restarts
	if *c.state.Swap(&s) != s {
		c.kubelet.loop.Wake()
	}
}

// stop asks the process to end, and reports whether it has.
func (c *container) stop() bool {
	c.cancel()
	return c.ended()
}

func (c *container) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *container) kill() {
	c.cancel()
	if p := c.program.Load(); p != nil {
		p.Kill()
	}
	select {
	case <-c.done:
	case <-time.After(time.Minute):
	}
}

func (c *container) run(ctx context.Context) {
	for backOff := minBackOff; ; backOff = min(2*backOff, maxBackOff) {
		if p, err := c.launch(ctx); err != nil {
			c.kubelet.loop.Log(fmt.Errorf("pod %s/%s: %w", c.pod.Namespace, c.pod.Name, err))
			c.report(state{waiting: reasonConfig, message: err.Error()})
		} else {
			if c.probe(ctx, p) {
				backOff = minBackOff
			}
			if c.kubelet.isOutdated(p) && ctx.Err() == nil {
				p.Kill()
				continue
			}
			c.restarts++
			c.report(state{waiting: reasonCrash})
			p.Stop()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backOff):
		}
	}
}

// launch starts the program. After a crash it keeps its ports, token and log.
func (c *container) launch(ctx context.Context) (*Program, error) {
	if err := c.mount(ctx); err != nil {
		return nil, err
	}
	if p := c.program.Load(); p != nil && !c.kubelet.isOutdated(p) {
		return p, p.Start()
	}
	cluster, name := c.kubelet.cluster, c.kubelet.programName(c.spec)
	path, err := c.kubelet.programPath(ctx, c.spec.Image, name)
	if err != nil {
		return nil, err
	}
	line, err := newCommandLine(ctx, cluster.Client, c.pod, c.spec)
	if err != nil {
		return nil, err
	}
	for mountPath := range c.secretMounts() {
		line.replaceValue(mountPath, c.localPath(mountPath))
	}
	standby := name == operatorProgram && c.kubelet.standby.Load()
	if standby {
		line.args = append(line.args, "--standby")
	}
	// Another build may not have this flag.
	_, otherBuild := c.kubelet.images.Load(c.spec.Image)
	if isAddOn(name) && !otherBuild && slices.Contains(line.args, "--leader-elect") && !c.kubelet.realLeases.Load() {
		line.args = append(line.args, "--leader-elect-lease-duration=15s")
	}
	kubeconfig, err := cluster.ServiceAccountKubeconfig(ctx, c.pod.Namespace, cmp.Or(c.pod.Spec.ServiceAccountName, "default"))
	if err != nil {
		return nil, err
	}
	if server := c.kubelet.server.Load(); server != nil && isAddOn(name) {
		if err := kube.Redirect(kubeconfig, *server); err != nil {
			return nil, err
		}
	}
	if name != argoCDProgram {
		line.args = append(line.args, "--kubeconfig="+kubeconfig)
	} else if err := c.adaptArgoCD(ctx, line, kubeconfig); err != nil {
		return nil, err
	}
	started, err := process.Start(process.Spec{Name: c.pod.Name, Path: path, Args: line.args, Env: line.env, Dir: c.dir()})
	if err != nil {
		return nil, err
	}
	p := &Program{Process: started, Name: name, Pod: client.ObjectKeyFromObject(c.pod), addresses: line.addresses, standby: standby}
	c.program.Store(p)
	return p, nil
}

func (k *Kubelet) programPath(ctx context.Context, image, name string) (string, error) {
	if dir, ok := k.images.Load(image); ok {
		return filepath.Join(dir.(string), name), nil
	}
	if !isAddOn(name) {
		return tools.Find(name)
	}
	return tools.Program(ctx, name)
}

// probe reports the program's readiness and refreshes its volumes, until it or the context ends.
// It returns whether the program was ever ready.
func (c *container) probe(ctx context.Context, p *Program) (wasReady bool) {
	exited, probe := p.Done(), c.spec.ReadinessProbe
	ready := c.currentState().ready
	var failures int32
	for !c.kubelet.isOutdated(p) {
		var next <-chan time.Time
		if probe == nil {
			ready = true
		} else {
			if c.check(ctx, p, probe) == nil {
				ready, failures = true, 0
			} else if failures++; failures >= probe.FailureThreshold {
				ready = false
			}
			next = time.After(unreadyProbePeriod)
			if ready {
				next = time.After(time.Duration(probe.PeriodSeconds) * time.Second)
			}
		}
		wasReady = wasReady || ready
		c.report(state{ready: ready})
		select {
		case <-ctx.Done():
			return wasReady
		case <-exited:
			return wasReady
		case <-next:
			c.kubelet.loop.Log(c.mount(ctx))
		}
	}
	return wasReady
}

func (c *container) check(ctx context.Context, p *Program, probe *corev1.Probe) error {
	if probe.TCPSocket != nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.address(p, probe.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	address := c.address(p, probe.HTTPGet.Port)
	if address == "" {
		return fmt.Errorf("no argument makes the program listen on port %s", &probe.HTTPGet.Port)
	}
	probeClient := &http.Client{Timeout: time.Duration(probe.TimeoutSeconds) * time.Second}
	return process.Healthy(probeClient, "http://"+address+probe.HTTPGet.Path)(ctx)
}
