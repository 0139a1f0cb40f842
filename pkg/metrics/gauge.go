package metrics

import "github.com/prometheus/client_golang/prometheus"

// Gauge returns one sample for a collector. Invalid labels fail the scrape instead of causing a panic.
func Gauge[N int | int32](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return metric
}

// Flag returns a sample that is 1 for true and 0 for false.
func Flag(desc *prometheus.Desc, set bool, labels ...string) prometheus.Metric {
	if set {
		return Gauge(desc, 1, labels...)
	}
	return Gauge(desc, 0, labels...)
}
