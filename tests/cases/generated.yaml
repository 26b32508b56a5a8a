# $ render spec.yaml -w out.yaml && render - -w piped.yaml < spec.yaml && render check .
# $ sed -i s/80/81/ spec.yaml && render check spec.yaml
# $ render spec.yaml -w out.yaml --check
# file: spec.yaml
components:
  web: {ports: 80}
