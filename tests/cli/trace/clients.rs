//! Calls inside the cluster.

use super::expect;

const CLUSTER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: orders, namespace: shop}, spec: {selector: {app: orders}, ports: [{port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: next, namespace: shop}, spec: {selector: {app: next}, ports: [{port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: data}, spec: {clusterIP: None, selector: {app: db}, ports: [{port: 1, targetPort: 5432}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: store, namespace: shop}, spec: {type: ExternalName, externalName: db.data.svc.cluster.local}}
---
{apiVersion: v1, kind: Service, metadata: {name: pay, namespace: shop}, spec: {type: ExternalName, externalName: pay.example.com}}
---
{apiVersion: v1, kind: Service, metadata: {name: loop, namespace: shop}, spec: {type: ExternalName, externalName: loop.shop.svc.cluster.local}}
";

fn from_web(more: &str, rows: &str) {
    expect(&format!("{CLUSTER}---\n{more}"), &rows.replace(" => ", " --client shop/web => "));
}

#[test]
fn a_name_resolves_as_in_the_clients_namespace() {
    from_web(
        "",
        "orders:8080 => arrives shop/orders
         orders.shop:8080 => arrives shop/orders
         http://orders.shop.svc.cluster.local:8080/x => arrives shop/orders
         orders:80 => stops Service orders has no port 80/TCP; use `8080/TCP`
         orders:8080/udp => stops Service orders has no port 8080/UDP
         db:5432 => stops there is no Service `shop/db`; did you mean `db.data`?
         ordres:8080 => stops there is no Service…`orders.shop`
         db.data:5432 => arrives data/db
         db-0.db.data.svc:5432 => arrives data/db
         db.data:1 => unknown a container of Service db with port 1
         store:5432 => arrives data/db
         pay:443 => unknown it leaves the cluster for pay.example.com
         loop:80 => unknown
         billing:80 => unknown Service shop/billing is not among the inputs
         https://example.com => unknown it leaves the cluster",
    );
    expect(CLUSTER, "orders:8080 --client data/db => stops there is no Service `data/orders`");
}

#[test]
fn a_policy_applies_at_either_end() {
    let kubernetes = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy";
    for (kind, namespace, spec, expected) in [
        (kubernetes, "data", "podSelector: {}", "stops no ingress rule of NetworkPolicy p"),
        (kubernetes, "data", "podSelector: {}, policyTypes: [Egress]", "arrives"),
        (kubernetes, "shop", "podSelector: {}", "arrives"),
        (
            kubernetes,
            "shop",
            "podSelector: {}, policyTypes: [Egress]",
            "stops no egress rule of NetworkPolicy p",
        ),
        (kubernetes, "shop", "podSelector: {matchLabels: {app: a}}, egress: [{}]", "arrives"),
        (
            "apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy",
            "shop",
            "endpointSelector: {}, egress: [{}]",
            "unknown",
        ),
    ] {
        let policy = format!("{{{kind}, metadata: {{name: p, namespace: {namespace}}}, spec: {{{spec}}}}}");
        from_web(&policy, &format!("db.data:5432 => {expected}"));
    }
}

#[test]
fn the_routes_of_a_mesh_apply_to_its_clients() {
    let route = "
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: orders, namespace: shop}
spec:
  hosts: [orders]
  http:
    - {match: [{uri: {prefix: /v2}}], route: [{destination: {host: next}}]}
    - route: [{destination: {host: orders}}]
";
    from_web(
        route,
        "http://orders.shop:8080/ => arrives shop/orders
         http://orders:8080/v2 => unknown VirtualService orders applies only if the client is in the mesh",
    );
    let namespace =
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {istio-injection: enabled}}}";
    from_web(&format!("{route}---\n{namespace}"), "http://orders:8080/v2 => arrives shop/next");
}
