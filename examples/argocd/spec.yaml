# yaml-language-server: $schema=../../schemas/spec.schema.json
# The Services that argocd-operator v0.10.0 creates for one ArgoCD resource.
namespace: argocd
values:
  cr: argocd # the name of the ArgoCD resource
  server: {enabled: true, expose: cluster, autoTLS: false}
  repo: {enabled: true, autoTLS: false}
  redis: {enabled: true, autoTLS: false}
  ha: false
  dex: false
  applicationSet: false
  notifications: false
defaults:
  name: "{{ values.cr }}-{{ component }}"
  labels:
    app.kubernetes.io/name: "{{ name }}"
    app.kubernetes.io/component: "{{ 'redis' if component is startingwith 'redis' else component }}"
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: "{{ values.cr }}"
components:
  applicationset-controller:
    enabled: "{{ values.applicationSet }}"
    ports: {webhook: 7000, metrics: 8080}
  dex-server:
    enabled: "{{ values.dex }}"
    ports: {http: 5556, grpc: 5557}
  metrics:
    selector: "{{ values.cr }}-application-controller"
    ports: {metrics: 8082}
  notifications-controller-metrics:
    enabled: "{{ values.notifications }}"
    labels: {app.kubernetes.io/component: notifications-controller}
    selector: "{{ values.cr }}-notifications-controller"
    ports: {metrics: 9001}
  redis:
    enabled: "{{ values.redis.enabled and not values.ha }}"
    ports: {tcp-redis: 6379}
    tls: &redis-tls {secret: "{{ 'argocd-operator-redis-tls' if values.redis.autoTLS else none }}"}
  redis-ha: &redis-ha
    enabled: &ha "{{ values.redis.enabled and values.ha }}"
    selector: "{{ values.cr }}-redis-ha"
    ports: {server: 6379:redis, sentinel: 26379:sentinel}
  redis-ha-announce:
    <<: *redis-ha
    perPod: {statefulSet: "{{ values.cr }}-redis-ha-server", count: 3}
    notReady: true
    annotations: {service.alpha.kubernetes.io/tolerate-unready-endpoints: true}
    ignore: [annotation-deprecated] # the operator still sets it
  redis-ha-haproxy:
    enabled: *ha
    ports: {haproxy: 6379:redis}
    tls: *redis-tls
  repo-server:
    enabled: "{{ values.repo.enabled }}"
    ports: {server: 8081, metrics: 8084}
    tls: {secret: "{{ 'argocd-repo-server-tls' if values.repo.autoTLS else none }}"}
  server:
    enabled: "{{ values.server.enabled }}"
    expose: "{{ values.server.expose }}"
    ports: {http: 80:8080, https: 443:8080}
    tls: {secret: "{{ 'argocd-server-tls' if values.server.autoTLS else none }}"}
  server-metrics:
    labels: {app.kubernetes.io/component: server}
    selector: "{{ values.cr }}-server"
    ports: {metrics: 8083}
environments:
  default: {}
  ha-openshift:
    platform: openshift
    values:
      server: {expose: loadBalancer, autoTLS: true}
      repo: {autoTLS: true}
      redis: {autoTLS: true}
      ha: true
      dex: true
