//! What `diff` says of a change on bare metal.

use crate::support::*;

/// The codes of the hazards between two inputs.
fn hazards(old: &str, new: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("old.yaml", old);
    scratch.write("new.yaml", new);
    let run = scratch.shell("render diff old.yaml new.yaml -o json");
    let changes = json_lines(&run.stdout);
    assert_eq!(changes.len(), 1, "{}", run.stderr);
    let codes = changes[0]["hazards"].as_array().unwrap().iter().map(|one| one["code"].as_str().unwrap());
    Vec::from_iter(codes).join(" ")
}

#[test]
fn a_change_to_a_manifest_gets_its_hazards() {
    let manifest = |(metadata, spec): (&str, &str)| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: web, {metadata}}}, spec: {{ports: [{{port: 8443}}], {spec}}}}}"
        )
    };
    let (balancer, tailnet) = ("type: LoadBalancer", "type: LoadBalancer, loadBalancerClass: tailscale");
    let cilium = ("annotations: {lbipam.cilium.io/ips: 192.168.1.5}", balancer);
    let kube_vip = ("annotations: {kube-vip.io/loadbalancerIPs: 192.168.1.5}", balancer);
    let exposed = ("annotations: {tailscale.com/expose: 'true'}", "");
    let egress = "annotations: {tailscale.com/tailnet-ip: 100.64.0.5}";
    let filtered = "type: LoadBalancer, loadBalancerSourceRanges: [192.168.1.0/28]";
    for (old, new, expected) in [
        (cilium, ("annotations: {lbipam.cilium.io/ips: 192.168.1.6}", balancer), "load-balancer-replaced"),
        (
            kube_vip,
            ("annotations: {kube-vip.io/loadbalancerIPs: 192.168.1.6}", balancer),
            "load-balancer-replaced",
        ),
        (("annotations: {io.cilium/lb-ipam-ips: 192.168.1.5}", balancer), cilium, ""),
        (("", "type: LoadBalancer, loadBalancerIP: 192.168.1.5"), cilium, ""),
        (
            cilium,
            ("annotations: {lbipam.cilium.io/ips: 203.0.113.7}", balancer),
            "load-balancer-replaced becomes-public",
        ),
        (
            kube_vip,
            (
                "annotations: {kube-vip.io/loadbalancerIPs: 192.168.1.5, kube-vip.io/forwardUPNP: 'true'}",
                balancer,
            ),
            "becomes-public",
        ),
        (
            ("", filtered),
            ("annotations: {service.cilium.io/src-ranges-policy: deny}", filtered),
            "source-ranges-widened",
        ),
        (
            ("labels: {svccontroller.k3s.cattle.io/lbpool: a}", balancer),
            ("labels: {svccontroller.k3s.cattle.io/lbpool: b}", balancer),
            "load-balancer-replaced",
        ),
        (("", ""), ("", tailnet), ""),
        (("", ""), exposed, "exposure-widened"),
        (exposed, ("", ""), "address-removed"),
        (exposed, ("", tailnet), ""),
        (("", tailnet), ("annotations: {tailscale.com/hostname: web}", tailnet), "load-balancer-replaced"),
        (
            (egress, "type: ExternalName, externalName: ts-web.tailscale"),
            (egress, "type: ExternalName, externalName: any"),
            "",
        ),
    ] {
        assert_eq!(hazards(&manifest(old), &manifest(new)), expected, "{old:?} to {new:?}");
    }
    assert!(hazards(&manifest(("", tailnet)), &manifest(("", balancer))).contains("becomes-public"));
}

#[test]
fn another_pool_is_another_address() {
    for (platform, pool) in [("metallb", ""), ("cilium", "pool=")] {
        let spec = |expose: &str| {
            let cluster = format!("cluster: {{pools: {{private: {pool}lan, public: {pool}wan}}}}");
            format!("platform: {platform}\n{cluster}\ncomponents: {{web: {{ports: 80, expose: {expose}}}}}")
        };
        assert_eq!(hazards(&spec("public"), &spec("private")), "load-balancer-replaced node-ports-kept");
        assert_eq!(
            hazards(&spec("private"), &spec("public")),
            "load-balancer-replaced becomes-public exposure-widened"
        );
    }
}

#[test]
fn what_kube_vips_cloud_provider_wrote_is_no_change() {
    let dump = "{apiVersion: v1, kind: Service, metadata: {name: web, uid: u, resourceVersion: '1', \
                labels: {implementation: kube-vip}, annotations: {kube-vip.io/loadbalancerIPs: 192.168.1.5}}, \
                spec: {type: LoadBalancer, loadBalancerIP: 192.168.1.5, clusterIP: 10.96.0.9, ports: [{port: 80}]}}";
    let manifest = |field: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: web}}, spec: {{type: LoadBalancer, ports: [{{port: 80}}], {field}}}}}"
        )
    };
    for field in ["", "loadBalancerIP: 192.168.1.5"] {
        let scratch = Scratch::new();
        scratch.write("old.yaml", dump);
        scratch.write("new.yaml", manifest(field));
        assert_eq!(scratch.shell("render diff old.yaml new.yaml -o json").ok(), "", "{field}");
    }
    assert_eq!(hazards(dump, &manifest("loadBalancerIP: 192.168.1.6")), "load-balancer-replaced");
}
