//! A release is rendered again when something that it depends on changes, and only then.

use super::*;

#[test]
fn only_what_a_change_bears_on_is_rendered_again() {
    let Some(lab) = Lab::with(&[
        ("web/values-a.yaml", "service: {port: 1}"),
        ("web/values-b.yaml", "service: {port: 2}"),
    ]) else {
        return;
    };
    let after = |change: &str, flags: &str| {
        lab.shell(&format!("{change}; render check . {flags}")).ok();
        lab.renders()
    };
    assert_eq!([after(":", ""), after(":", "")], [3, 0]);
    assert_eq!(after("echo 'service: {port: 3}' >web/values-a.yaml", ""), 1);
    assert_eq!(after("echo a >web/notes", ""), 3);
    assert_eq!(after(":", "--kube-version 1.32"), 3);
    assert_eq!(after("echo >>$OUT/bin/helm", ""), 3);
    assert_eq!(after("sed -i s/port:/pork:/ $OUT/cache/rendered/*", ""), 3);
    assert_eq!(
        (lab.services(), lab.renders()),
        (["2", "3", "80"].map(|port| format!("/web ClusterIP {port}")).into(), 0)
    );
}

#[test]
fn a_chart_may_read_its_own_files_of_values() {
    let template = SERVICE.replace(".Values.service.port", "(.Files.Get \"values-a.yaml\" | fromYaml).own");
    let Some(lab) = Lab::with(&[("web/templates/service.yaml", &template), ("web/values-a.yaml", "own: 7")])
    else {
        return;
    };
    assert_eq!(lab.services(), ["/web ClusterIP 7"; 2]);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let Some(lab) = Lab::with(&[]) else { return };
    assert_has(&lab.shell("RENDER_CACHE=$OUT/calls/cache render check .").ok(), "Checked 1 Service");
}
