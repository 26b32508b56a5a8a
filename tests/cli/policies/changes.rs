//! `diff` on network policies.

use super::*;

fn diff(old: &str, new: &str) -> String {
    Scratch::with(&[("old/all.yaml", old), ("new/all.yaml", new)]).render(&["diff", "old", "new"]).ok()
}

#[test]
fn diff_says_who_gains_or_loses_access() {
    let front = on_orders(&format!("{{from: [{{{FRONT}}}]}}"));
    let neighbours = on_orders("{from: [{podSelector: {}}], ports: [{port: 8080}]}");
    for (old, new, said, warnings) in [
        (&front, String::new(), "~ callers: front/* on any port → anyone", "isolation-lost"),
        (&front, on_orders("{}"), "+ callers: anyone on any port", "isolation-lost"),
        (&front, front.replace("app: orders", "app: billing"), "→ anyone", "isolation-lost"),
        (
            &front,
            neighbours.clone(),
            "- callers: front/* on any port\n  + callers: shop/* on 8080/TCP",
            BLOCKED,
        ),
        (&String::new(), front.clone(), "~ callers: anyone → front/* on any port", ""),
        (&front, front.clone(), "No changes.", ""),
    ] {
        let output = diff(&(called() + old), &(called() + &new));
        let found = output.lines().filter_map(|line| line.split_once("warning[")?.1.split(']').next());
        assert!(output.contains(said) && Vec::from_iter(found).join(" ") == warnings, "{new}{output}");
    }
}

#[test]
fn a_workload_can_lose_its_isolation_without_a_service() {
    let (pods, shut) =
        (workload("shop/orders", "", ""), policy("shop/out", "podSelector: {}, policyTypes: [Egress]"));
    for old in [pods.clone() + &shut, orders() + &shut] {
        let output = diff(&old, &pods);
        assert!(output.contains("update Deployment/shop/orders\n  ~ may call: nobody → anyone"), "{output}");
        assert!(output.contains("isolation-lost") && output.contains("lose NetworkPolicy out"), "{output}");
    }
}

#[test]
fn a_policy_on_unseen_pods_is_not_judged() {
    let output = diff(&(orders() + &policy("data/none", "podSelector: {}")), &orders());
    assert!(output.contains("not judged (NetworkPolicy data/none is removed)"), "{output}");
}
