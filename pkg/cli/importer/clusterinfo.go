package importer

import (
	"cmp"
	"regexp"
	"strings"
)

// The templates whose values the agent writes by itself.
var (
	clusterNameTemplate  = regexp.MustCompile(`^\{\{hub-?\s+\.ManagedClusterName\s+-?hub\}\}$`)
	apiServerURLTemplate = regexp.MustCompile(`(?s)^\{\{hub.*\.ManagedClusterName.*managedClusterClientConfigs.*\.url\s+-?hub\}\}$`)
)

// addOperatorNamespace moves the labels that the agent writes out of the operator's Namespace. The
// Namespace stays as an item if it has any other metadata.
func (c *conversion) addOperatorNamespace(e *entry, namespace object) error {
	metadata, _ := namespace["metadata"].(object)
	labels, _ := metadata["labels"].(object)
	c.setEnvironment(e, textAt(labels, "environment"))
	c.noteSetByAgent(e, "the label managed-cluster-name", textAt(labels, "managed-cluster-name"), clusterNameTemplate)
	delete(labels, "environment")
	delete(labels, "managed-cluster-name")
	if len(labels) == 0 {
		delete(metadata, "labels")
	}
	if len(metadata) > 1 {
		return c.addItem(e, namespace)
	}
	return c.decode(e, namespace, &header{})
}

func (c *conversion) addClusterInfo(e *entry, configMap object) error {
	var in struct {
		header
		Data map[string]string `json:"data"`
	}
	if err := c.decode(e, configMap, &in); err != nil {
		return err
	}
	for key, value := range in.Data {
		switch key {
		case "environment":
			c.setEnvironment(e, value)
		case "clusterName":
			c.noteSetByAgent(e, "data."+key, value, clusterNameTemplate)
		case "apiServerURL":
			c.noteSetByAgent(e, "data."+key, value, apiServerURLTemplate)
		default:
			if c.spec.ClusterInfo.Data == nil {
				c.spec.ClusterInfo.Data = map[string]string{}
			}
			c.spec.ClusterInfo.Data[key] = value
		}
	}
	return nil
}

func (c *conversion) setEnvironment(e *entry, value string) {
	info := &c.spec.ClusterInfo
	if info.Environment = cmp.Or(info.Environment, value); value != "" && value != info.Environment {
		e.partial = true
		c.note(e.remark(NotConverted, "its environment differs from an earlier one, and the label and the ConfigMap now share clusterInfo.environment"))
	}
}

func (c *conversion) noteSetByAgent(e *entry, field, value string, usual *regexp.Regexp) {
	if value != "" && !usual.MatchString(strings.TrimSpace(value)) {
		e.partial = true
		c.note(e.remark(NotConverted, "%s: the agent writes the ManagedCluster's own value there", field))
	}
}
