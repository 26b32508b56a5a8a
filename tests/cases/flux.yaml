# $ render check .
# $ render report . 2>/dev/null
# $ render report apps/db 2>/dev/null
# $ render trace http://shop.example.com . --cluster prod -o json
# file: clusters/prod/flux-system/gotk-sync.yaml
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: ssh://git@git.example.com/team/deploy}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {path: ./clusters/prod, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
# file: clusters/prod/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: flux-system}
data:
  DOMAIN: example.com
  PORT: "8080"
  TEAM: "42"
# file: clusters/prod/apps.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./fleet
  sourceRef: {kind: GitRepository, name: flux-system}
  patches:
    - target: {kind: Kustomization}
      patch: |
        - {op: add, path: /spec/postBuild, value: {substituteFrom: [{kind: ConfigMap, name: settings}]}}
    - target: {kind: Kustomization, name: db}
      patch: |
        - op: add
          path: /spec/patches
          value:
            - target: {kind: Service}
              patch: '[{"op": "add", "path": "/spec/type", "value": "LoadBalancer"}]'
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: typo, namespace: flux-system}
spec: {path: ./aps/web, sourceRef: {kind: GitRepository, name: flux-system}}
# file: clusters/staging/db.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: db, namespace: flux-system}
spec: {path: ./apps/db, targetNamespace: data, namePrefix: try-, sourceRef: {kind: GitRepository, name: flux-system}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: db-again, namespace: flux-system}
spec: {path: ./apps/db, targetNamespace: data, namePrefix: try-, sourceRef: {kind: GitRepository, name: flux-system}}
# file: fleet/apps.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: db, namespace: flux-system}
spec: {path: ./apps/db, targetNamespace: data, sourceRef: {kind: GitRepository, name: flux-system}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: flux-system}
spec: {path: ./apps/web, targetNamespace: shop, sourceRef: {kind: GitRepository, name: flux-system}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: edge, namespace: flux-system}
spec: {path: ./edge, targetNamespace: shop, sourceRef: {kind: GitRepository, name: flux-system}}
# file: edge/gateway.yaml
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: example
  listeners: [{name: http, port: 80, protocol: HTTP, hostname: "*.${DOMAIN}"}]
# file: apps/db/kustomization.yaml
resources: [../shared/db.yaml]
# file: apps/shared/db.yaml
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  selector: {app: db}
  ports: [{port: 5432}]
# file: apps/web/.sourceignore
values.yaml
# file: apps/web/values.yaml
replicas: 2
# file: apps/web/web.yaml
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    example.com/team: "${TEAM}"
    example.com/site: ${DOMAN}
    example.com/owner: ${OWNER-nobody}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["shop.${DOMAIN}"]
  rules:
    - backendRefs: [{name: web, port: 80}]
    - matches: [{path: {type: PathPrefix, value: /api}}]
      backendRefs:
        - name: web
          port: ${PORT}
# file: apps/old/kustomization.yaml
resources: [old.yaml]
# file: apps/old/old.yaml
apiVersion: v1
kind: Service
metadata: {name: old}
spec: {ports: [{port: 80}]}
