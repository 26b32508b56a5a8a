# $ render diff old.yaml new.yaml
# $ render diff old.yaml new.yaml --server-side -o markdown
# $ render diff old.yaml new.yaml -o json
# file: old.yaml
platform: aws
components:
  admin: {ports: 443, expose: private, allow: 10.0.0.0/16}
  api: {ports: {http: 80, grpc: 9000}}
  db: {ports: 5432, expose: headless}
  cache: {ports: 6379}
  dns: {ports: {dns-tcp: 53}}
  legacy: {ports: {port: 80, nodePort: 30080}, expose: public}
  same: {ports: 80}
# file: new.yaml
platform: aws
components:
  admin: {ports: 443, expose: public, annotations: {note: "<b>|`x` [a](b) @someone"}}
  api: {ports: {http: 80}, selector: api-v2}
  db: {ports: 5432}
  cache: {ports: 6379, expose: headless}
  dns: {ports: {dns: 53/tcp+udp}}
  web: {ports: {port: 80, nodePort: 30080}, expose: node}
  same: {ports: 80}
