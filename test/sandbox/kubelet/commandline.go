package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

var (
	reference   = regexp.MustCompile(`\$\$|\$\([^)]*\)`)
	listenFlag  = regexp.MustCompile(`^--?[\w-]*(bind|listen)-addr(ess)?$`)
	mapFieldRef = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.*)'\]$`)
)

var errNoKey = errors.New("no such key")

// commandLine is a container's arguments and environment, adapted for a local process.
type commandLine struct {
	args, env []string
	// addresses has the loopback address that stands for each port of the pod.
	addresses map[int]string
}

func newCommandLine(ctx context.Context, reader client.Reader, pod *corev1.Pod, spec *corev1.Container) (*commandLine, error) {
	if len(spec.EnvFrom) > 0 {
		return nil, errors.New("the sandbox does not simulate envFrom")
	}
	if probe := spec.ReadinessProbe; probe != nil && probe.HTTPGet == nil && probe.TCPSocket == nil {
		return nil, errors.New("the sandbox simulates only httpGet and tcpSocket probes")
	}
	line := &commandLine{env: []string{"HOSTNAME=" + pod.Name}, addresses: map[int]string{}}
	values := map[string]string{}
	for _, variable := range spec.Env {
		value := expand(variable.Value, values)
		if variable.ValueFrom != nil {
			var err error
			value, err = valueFrom(ctx, reader, pod, spec, variable.ValueFrom)
			if errors.Is(err, errNoKey) && isOptional(variable.ValueFrom) {
				continue
			}
			if err != nil {
				return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
			}
		}
		values[variable.Name] = value
		line.env = append(line.env, variable.Name+"="+value)
	}

	var previous string
	for _, arg := range slices.Concat(spec.Command, spec.Args)[1:] {
		arg = expand(arg, values)
		var err error
		if flag, value, ok := strings.Cut(arg, "="); ok && listenFlag.MatchString(flag) {
			value, err = line.relocate(value)
			arg = flag + "=" + value
		} else if listenFlag.MatchString(previous) {
			arg, err = line.relocate(arg)
		}
		if err != nil {
			return nil, err
		}
		line.args, previous = append(line.args, arg), arg
	}
	return line, nil
}

// relocate swaps a listen address for a free loopback one. A value with no port, such as the "0"
// that turns a server off, stays.
func (l *commandLine) relocate(address string) (string, error) {
	if !strings.Contains(address, ":") {
		return address, nil
	}
	_, portText, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("parsing a listen address: %w", err)
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return "", fmt.Errorf("parsing a listen address: %w", err)
	}
	if l.addresses[port] == "" {
		free, err := process.FreePort()
		if err != nil {
			return "", err
		}
		l.addresses[port] = process.Address(free)
	}
	return l.addresses[port], nil
}

// replaceValue changes every --flag=from argument to --flag=to.
func (l *commandLine) replaceValue(from, to string) {
	for i, arg := range l.args {
		if flag, value, _ := strings.Cut(arg, "="); value == from {
			l.args[i] = flag + "=" + to
		}
	}
}

// expand replaces $(NAME) as Kubernetes does: an unknown name stays, and $$ is a dollar sign.
func expand(text string, values map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := values[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func isOptional(source *corev1.EnvVarSource) bool {
	return source.SecretKeyRef != nil && ptr.Deref(source.SecretKeyRef.Optional, false) ||
		source.ConfigMapKeyRef != nil && ptr.Deref(source.ConfigMapKeyRef.Optional, false)
}

// keyValue returns one key of a Secret's or a ConfigMap's data. It takes the error of reading that object.
func keyValue[V string | []byte](data map[string]V, name, key string, readErr error) (string, error) {
	if client.IgnoreNotFound(readErr) != nil {
		return "", readErr
	}
	value, ok := data[key]
	if !ok {
		return "", fmt.Errorf("%w: %s of %s", errNoKey, key, name)
	}
	return string(value), nil
}

func valueFrom(ctx context.Context, reader client.Reader, pod *corev1.Pod, spec *corev1.Container, source *corev1.EnvVarSource) (string, error) {
	if ref := source.SecretKeyRef; ref != nil {
		var secret corev1.Secret
		err := reader.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.Name}, &secret)
		return keyValue(secret.Data, ref.Name, ref.Key, err)
	}
	if ref := source.ConfigMapKeyRef; ref != nil {
		var configMap corev1.ConfigMap
		err := reader.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.Name}, &configMap)
		return keyValue(configMap.Data, ref.Name, ref.Key, err)
	}
	if ref := source.ResourceFieldRef; ref != nil {
		return resourceValue(spec, ref), nil
	}
	if source.FieldRef == nil {
		return "", errors.New("the sandbox does not simulate fileKeyRef")
	}
	path := source.FieldRef.FieldPath
	if match := mapFieldRef.FindStringSubmatch(path); match != nil {
		if match[1] == "labels" {
			return pod.Labels[match[2]], nil
		}
		return pod.Annotations[match[2]], nil
	}
	switch path {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs":
		return "127.0.0.1", nil
	}
	return "", fmt.Errorf("the sandbox does not simulate field %s", path)
}

// resourceValue returns a request or a limit in units of the divisor, rounded up.
func resourceValue(spec *corev1.Container, ref *corev1.ResourceFieldSelector) string {
	kind, name, _ := strings.Cut(ref.Resource, ".")
	quantity := spec.Resources.Requests[corev1.ResourceName(name)]
	if kind == "limits" {
		if quantity = spec.Resources.Limits[corev1.ResourceName(name)]; quantity.IsZero() {
			quantity = nodeStatus(true).Allocatable[corev1.ResourceName(name)]
		}
	}
	divisor := ref.Divisor.MilliValue()
	if divisor == 0 {
		divisor = 1000
	}
	return strconv.FormatInt((quantity.MilliValue()+divisor-1)/divisor, 10)
}
