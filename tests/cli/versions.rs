//! Rules that depend on `--kube-version`. `tests/cluster/creates.rs` asks the real servers the same.

use serde_json::{Value, json};

use crate::support::*;

/// The versions at which a Service with this `spec` gets `code`.
fn versions_with(code: &str, mut spec: Value) -> Vec<&'static str> {
    spec["ports"] = json!([{"port": 80}]);
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec});
    let reports_it = |version: &&str| {
        let run =
            pipe(&["check", "-", "-o", "json", SERVICE_CIDR, "--kube-version", version], service.to_string());
        run.lines().iter().any(|found| found["code"] == code)
    };
    ["1.30", "1.31", "1.32", "1.33", "1.34"].into_iter().filter(reports_it).collect()
}

#[test]
fn up_to_1_33_only_the_start_of_an_ipv6_range_can_be_pinned() {
    let refusing = |ip| versions_with("cluster-ip-out-of-range", json!({"clusterIP": ip}));
    assert_eq!(refusing("fd00:10:96::ffff"), [""; 0]);
    assert_eq!(refusing("fd00:10:96::1:0"), ["1.30", "1.31", "1.32", "1.33"]);
}

#[test]
fn up_to_1_32_an_address_that_does_not_parse_is_a_warning() {
    for spec in [
        json!({"type": "LoadBalancer", "loadBalancerIP": "1.2.3"}),
        json!({"type": "LoadBalancer", "loadBalancerSourceRanges": [" 10.0.0.0/8"]}),
    ] {
        assert_eq!(versions_with("address-spelling", spec), ["1.30", "1.31", "1.32"]);
    }
}

#[test]
fn a_newer_version_gets_the_newest_rules() {
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: 1st}\n\
        spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}\n";
    let check = |version| pipe(&["check", "-", "-o", "json", "--kube-version", version], service);
    assert_eq!(check("1.35").findings(), ["invalid-name <stdin>:3"]);
    for version in ["1.36", "1.37", "v1.52.1-eks-1"] {
        assert_eq!(check(version).findings(), ["external-ips-deprecated <stdin>:4"]);
    }
    for version in ["1.29", "2.0"] {
        assert!(check(version).fails(2).contains("from 1.30 on"));
    }
}
