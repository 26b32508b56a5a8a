- id: render-check
  name: render check
  description: Check specs and Kubernetes Services, and that generated files are current
  language: rust
  entry: render check
  files: (?i)\.(ya?ml|json)$
  # One process for all files: it uses the cores itself, and matches Services with workloads.
  require_serial: true
