{{- define "gvList" -}}
<!-- Written by `make generate` from pkg/apis. Do not edit. -->

# API reference
{{ range $gv := . }}
The kinds of `{{ $gv.GroupVersionString }}` are
{{- range $i, $kind := $gv.SortedKinds }}{{ if $i }},{{ end }} {{ $gv.TypeForKind $kind | markdownRenderTypeLink }}{{ end }}.
A field is optional unless it says otherwise. Defaults are applied by the programs, and never stored.
{{ range $gv.SortedTypes }}{{ if markdownShouldRenderType . }}{{ template "type" . }}{{ end }}{{ end }}
{{- end }}
{{- end -}}

{{- define "type" }}
## {{ .Name }}

{{ .Doc | trim }}
{{- with .SortedReferences }}

Used in {{ range $i, $type := . }}{{ if $i }}, {{ end }}{{ markdownRenderTypeLink $type }}{{ end }}.
{{- end }}
{{- range .Validation }}

{{ template "rule" . }}
{{- end }}
{{- if .Members }}

| Field | Type | Meaning | Rules |
|---|---|---|---|
{{- range .Members }}
{{- $rules := without .Validation "Optional: {}" "Type: string" "XIntOrString: {}" }}
| `{{ .Name }}` | {{ markdownRenderType .Type }} | {{ .Doc | trim | replace "\n" " " | replace "|" "\\|" }} |
{{- if and (not (has "Optional: {}" .Validation)) (ne .Name "metadata") }} Required.{{ end }}
{{- range $rules }} {{ template "rule" . }}{{ end }} |
{{- end }}
{{- end }}
{{ end -}}

{{- define "rule" -}}
{{- if hasPrefix "Enum: " . -}}
One of `{{ . | trimPrefix "Enum: [" | trimSuffix "]" | replace " " "`, `" }}`.
{{- else -}}
`{{ . | replace "|" "\\|" }}`
{{- end -}}
{{- end -}}
