package kubelet

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// routeService does kube-proxy's job for the API server: it finds a ready program behind a Service.
func (k *Kubelet) routeService(ctx context.Context, clusterIP, port string) (string, error) {
	services := &corev1.ServiceList{}
	if err := k.cluster.Client.List(ctx, services, client.MatchingFields{"spec.clusterIP": clusterIP}); err != nil {
		return "", err
	}
	for _, service := range services.Items {
		for _, servicePort := range service.Spec.Ports {
			if strconv.Itoa(int(servicePort.Port)) != port {
				continue
			}
			if address := k.endpoint(&service, servicePort.TargetPort); address != "" {
				return address, nil
			}
		}
	}
	return "", fmt.Errorf("no ready pod serves %s:%s", clusterIP, port)
}

func (k *Kubelet) endpoint(service *corev1.Service, port intstr.IntOrString) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	selector := labels.SelectorFromSet(service.Spec.Selector)
	for _, c := range k.containers {
		if c.pod.Namespace == service.Namespace && !selector.Empty() && selector.Matches(labels.Set(c.pod.Labels)) && c.currentState().ready && c.program.Load().Running() {
			return c.address(c.program.Load(), port)
		}
	}
	return ""
}

// address returns the loopback address that stands for a port of the container, if it has one.
func (c *container) address(p *Program, port intstr.IntOrString) string {
	for _, named := range c.spec.Ports {
		if named.Name != "" && named.Name == port.StrVal {
			return p.Address(int(named.ContainerPort))
		}
	}
	return p.Address(port.IntValue())
}
