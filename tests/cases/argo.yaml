# $ render check . -o github
# $ render report . --ignore labels-miss-pods,labels-add-selector
# A repository that uses each feature of Argo CD that `render` follows. `root.yaml` is applied from outside.
# file: root.yaml
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: root, namespace: argocd}
spec:
  project: default
  source: {repoURL: https://git.example.com/deploy.git, path: argocd}
  destination: {server: https://kubernetes.default.svc, namespace: argocd}
  syncPolicy: {automated: {prune: true}}
# file: argocd/kustomization.yaml
resources: [apps.yaml, sets.yaml, cluster.yaml, namespaces.yaml]
patches:
  - target: {kind: Application}
    patch: |
      - {op: add, path: /spec/project, value: default}
      - {op: add, path: /spec/syncPolicy, value: {automated: {prune: true}}}
      - {op: add, path: /spec/destination/server, value: https://kubernetes.default.svc}
  - target: {kind: ApplicationSet}
    patch: |
      - {op: add, path: /spec/template/spec/project, value: default}
      - {op: add, path: /spec/template/spec/syncPolicy, value: {automated: {prune: true}}}
# file: argocd/namespaces.yaml
apiVersion: v1
kind: Namespace
metadata: {name: one}
---
apiVersion: v1
kind: Namespace
metadata: {name: two}
# file: argocd/cluster.yaml
apiVersion: v1
kind: Secret
metadata:
  name: hub
  labels: {argocd.argoproj.io/secret-type: cluster, tier: gold}
stringData: {name: hub, server: https://kubernetes.default.svc, config: "{}"}
# file: argocd/apps.yaml
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: directory}
spec:
  source:
    repoURL: https://git.example.com/deploy.git
    path: plain
    directory: {recurse: true, include: "{*.yaml,*.json}", exclude: "old/*"}
  destination: {namespace: one}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: options}
spec:
  source:
    repoURL: https://git.example.com/deploy.git
    path: base
    kustomize:
      namePrefix: new-
      namespace: two
      commonLabels: {team: shop}
      commonAnnotations: {note: kept}
      images: [web=example.com/web:2]
      components: [../component]
      patches:
        - target: {kind: Service, name: web}
          patch: '[{"op": "add", "path": "/spec/type", "value": "NodePort"}]'
  destination: {namespace: one}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: sources}
spec:
  sources:
    - {repoURL: https://git.example.com/deploy.git, path: first}
    - {repoURL: https://git.example.com/deploy.git, path: second}
  destination: {namespace: one}
# file: argocd/sets.yaml
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: folders}
spec:
  generators:
    - matrix:
        generators:
          - git:
              repoURL: https://git.example.com/deploy.git
              revision: HEAD
              directories: [{path: teams/*}, {path: teams/gone, exclude: true}]
          - list: {elements: [{space: one}, {space: two}]}
  template:
    metadata: {name: "{{path.basenameNormalized}}-{{ space }}"}
    spec:
      source: {repoURL: https://git.example.com/deploy.git, path: "{{path}}"}
      destination: {server: https://kubernetes.default.svc, namespace: "{{space}}"}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: files}
spec:
  goTemplate: true
  generators:
    - git: {repoURL: https://git.example.com/deploy.git, revision: HEAD, files: [{path: "tenants/*/config.json"}]}
  template:
    metadata: {name: "{{ index .path.segments 1 }}-{{.tenant.name}}"}
    spec:
      source:
        repoURL: https://git.example.com/deploy.git
        path: base
        kustomize: {namePrefix: "{{ .path.basename }}-{{- .tenant.name }}-", commonLabels: {via: file}, labelWithoutSelector: true}
      destination: {server: https://kubernetes.default.svc, namespace: one}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: merged}
spec:
  generators:
    - merge:
        mergeKeys: [name]
        generators:
          - clusters: {selector: {matchLabels: {tier: gold}}, values: {size: small}}
          - list: {elements: [{name: hub, values.size: large}, {name: absent, values.size: none}]}
  template:
    metadata: {name: "on-{{name}}"}
    spec:
      source:
        repoURL: https://git.example.com/deploy.git
        path: base
        kustomize: {nameSuffix: "-{{metadata.labels.tier}}-{{values.size}}"}
      destination: {server: "{{server}}", namespace: two}
# file: base/kustomization.yaml
namePrefix: own-
resources: [web.yaml]
# file: base/web.yaml
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
# file: component/kustomization.yaml
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [extra.yaml]
# file: component/extra.yaml
apiVersion: v1
kind: Service
metadata: {name: extra}
spec: {ports: [{port: 81}]}
# file: plain/top.yaml
apiVersion: v1
kind: Service
metadata: {name: top, namespace: two}
spec: {ports: [{port: 82}]}
# file: plain/deep/er/deep.json
{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "deep"}, "spec": {"ports": [{"port": 83}]}}
# file: plain/other.yml
apiVersion: v1
kind: Service
metadata: {name: not-included}
spec: {ports: [{port: 80}]}
# file: plain/old/er/old.yaml
apiVersion: v1
kind: Service
metadata: {name: excluded}
spec: {ports: [{port: 80}]}
# file: plain/values.yaml
replicas: 2
# file: first/twice.yaml
apiVersion: v1
kind: Service
metadata: {name: twice}
spec: {ports: [{port: 84}]}
# file: first/below/below.yaml
apiVersion: v1
kind: Service
metadata: {name: not-recursed}
spec: {ports: [{port: 80}]}
# file: second/twice.yaml
apiVersion: v1
kind: Service
metadata: {name: twice}
spec: {ports: [{port: 85}]}
# file: teams/Red_Team/kustomization.yaml
resources: [../../base]
# file: teams/Red_Team/.argocd-source.yaml
kustomize: {nameSuffix: -red}
# file: teams/gone/gone.yaml
apiVersion: v1
kind: Service
metadata: {name: gone}
spec: {ports: [{port: 80}]}
# file: teams/.hidden/hidden.yaml
apiVersion: v1
kind: Service
metadata: {name: hidden}
spec: {ports: [{port: 80}]}
# file: tenants/eu/config.json
[{"tenant": {"name": "ann"}}, {"tenant": {"name": "bob"}}]
