- id: render-check
  name: render check
  description: Check specs and Kubernetes Services, and that generated files are current
  language: rust
  entry: render check --hook
  files: (?i)(\.(ya?ml|json|env|properties|sourceignore|tpl|tgz)|(^|/)(Kustomization|Chart\.lock|\.helmignore|templates/.+))$
  # One process for all files: it uses the cores itself, and builds each kustomization once.
  require_serial: true
  # Otherwise pre-commit hides the warnings of a run that passes.
  verbose: true

- id: render-check-installed
  name: render check
  description: As render-check, but runs the render on PATH and builds nothing
  language: system
  entry: render check --hook
  files: (?i)(\.(ya?ml|json|env|properties|sourceignore|tpl|tgz)|(^|/)(Kustomization|Chart\.lock|\.helmignore|templates/.+))$
  require_serial: true
  verbose: true
