//! Each way to deploy a chart gives the Services that its tool gives.

use super::*;

#[test]
fn a_chart_that_nothing_deploys_is_rendered_with_each_file_of_values() {
    let library = "apiVersion: v2\nname: shared\nversion: 1.0.0\ntype: library\n";
    let Some(lab) =
        Lab::with(&[("web/values-prod.yaml", "service: {port: 81}"), ("shared/Chart.yaml", library)])
    else {
        return;
    };
    assert_eq!(lab.services(), ["/web ClusterIP 80", "/web ClusterIP 81"]);
    assert_eq!(
        lab.shell("render check . --together").ok(),
        "Checked 2 Services in 1 file (2 chart builds): 0 errors, 0 warnings. Skipped 1 other file.\n"
    );
}

#[test]
fn a_helm_release_takes_its_name_values_and_patches_as_flux_does() {
    let spec = format!(
        "{LOCAL}\n  targetNamespace: store\n  valuesFrom:\n  - {{kind: ConfigMap, name: low}}\n  \
         - {{kind: Secret, name: port, valuesKey: number, targetPath: service.port}}\n  values: {{service: {{type: NodePort}}}}\n  \
         postRenderers:\n  - kustomize:\n      patches:\n      - target: {{kind: Service}}\n        \
         patch: '[{{\"op\": \"add\", \"path\": \"/spec/ports/-\", \"value\": {{\"name\": \"extra\", \"port\": 99}}}}]'"
    );
    let data = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: low, namespace: shop}\ndata:\n  values.yaml: |\n    service: {type: LoadBalancer, port: 1}\n\
        ---\napiVersion: v1\nkind: Secret\nmetadata: {name: port, namespace: shop}\ndata: {number: ODE4MQ==}\n";
    let long = helm_release(&"a".repeat(60), LOCAL);
    let files = [
        ("apps/release.yaml", &*helm_release("web", &spec)),
        ("apps/data.yaml", data),
        ("apps/long.yaml", &long),
    ];
    let Some(lab) = Lab::with(&files) else { return };
    let shortened = format!("shop/{}-11ee391211c6 ClusterIP 80", "a".repeat(40));
    assert_eq!(lab.services(), [&shortened, "store/store-web NodePort 8181 99"]);

    lab.write("apps/data.yaml", "");
    assert_has(
        &lab.shell("render check . -v").stderr,
        "HelmRelease shop/web is not followed: its values in `ConfigMap low` cannot be read",
    );
}

/// Each Application's port shows which of its values won.
fn applications() -> String {
    let with = |name: &str, helm: &str| application(name, &format!("{HERE}\n    helm: {helm}"));
    let lent = "  sources:\n  - {repoURL: 'https://git.example.com/team/deploy.git', ref: own}\n  \
        - {repoURL: 'https://git.example.com/team/deploy.git', path: web, helm: {valueFiles: [$own/values/high.yaml]}}";
    [
        with(
            "files",
            "{valueFiles: [../values/high.yaml, /values/low.yaml, gone.yaml], ignoreMissingValueFiles: true}",
        ),
        with(
            "text",
            "{valueFiles: [../values/low.yaml], values: 'service: {port: 3}', releaseName: renamed}",
        ),
        with("object", "{values: 'service: {type: NodePort}', valuesObject: {service: {port: 4}}}"),
        with("set", "{valuesObject: {service: {port: 4}}, parameters: [{name: service.port, value: '5'}]}"),
        with("file", "{fileParameters: [{name: service.port, path: ../values/port.txt}]}"),
        application("lent", lent),
    ]
    .join("---\n")
}

#[test]
fn an_application_takes_its_values_in_the_order_of_argo_cd() {
    let files = [
        ("apps.yaml", &*applications()),
        ("values/low.yaml", "service: {port: 1}"),
        ("values/high.yaml", "service: {port: 2}"),
        ("values/port.txt", "6"),
    ];
    let Some(lab) = Lab::with(&files) else { return };
    let expected = ["file 6", "files 1", "lent 2", "object 4", "renamed 3", "set 5"];
    assert_eq!(lab.services(), expected.map(|one| format!("shop/{}", one.replace(' ', " ClusterIP "))));

    let url = "https://git.example.com/team/deploy.git";
    let Some(synced) = argo::synced_services(&lab.repository, url, "apps.yaml", expected.len()) else {
        return;
    };
    assert_eq!(lab.services(), as_rows(synced.iter()));
}

/// As [`Lab::services`] gives them.
fn as_rows<'v>(services: impl Iterator<Item = &'v Value>) -> Vec<String> {
    let row = |one: &Value| {
        let [namespace, name, kind] =
            [&one["metadata"]["namespace"], &one["metadata"]["name"], &one["spec"]["type"]]
                .map(|text| text.as_str().unwrap());
        format!("{namespace}/{name} {kind} {}", one["spec"]["ports"][0]["port"])
    };
    let mut rows = Vec::from_iter(services.map(row));
    rows.sort();
    rows
}

#[test]
fn the_applications_of_a_chart_are_followed() {
    let template = application(
        "'{{ .Values.name }}'",
        &format!("{HERE}\n    helm: {{valuesObject: {{service: {{port: {{{{ .Values.port }}}} }}}}}}"),
    );
    let files = [
        ("apps/Chart.yaml", ABOUT),
        ("apps/templates/app.yaml", &template),
        ("apps/values-prod.yaml", "name: db\nport: 70000"),
    ];
    let Some(lab) = Lab::with(&files) else { return };
    let clusters = || lab.shell("render check . -o json").lines()[0]["clusters"].to_string();
    assert_eq!(
        (lab.findings(), clusters()),
        (vec!["port-out-of-range apps/values-prod.yaml:2".into()], r#"["prod"]"#.into())
    );
    lab.write(
        ".render-config.yaml",
        "deploy: {live: [{chart: apps, values: [apps/values-prod.yaml], release: apps, namespace: argocd}]}",
    );
    assert_eq!(clusters(), r#"["live"]"#);
}

#[test]
fn an_application_from_the_defaults_of_a_chart_may_lack_values() {
    let file = "{valueFiles: ['values-{{ .Values.stage }}.yaml']}";
    for helm in [file, "{valuesObject: {stage: '{{ .Values.stage }}'}}"] {
        let template = application("db", &format!("{HERE}\n    helm: {helm}"));
        let needy = format!("# {{{{ required \"no stage\" .Values.stage }}}}\n{SERVICE}");
        let files = [
            ("apps/Chart.yaml", ABOUT),
            ("apps/templates/app.yaml", &template),
            ("web/templates/service.yaml", &needy),
        ];
        let Some(lab) = Lab::with(&files) else { return };
        assert_eq!(lab.findings(), [""; 0], "{helm}");
        lab.write("apps/values-prod.yaml", "other: 1");
        assert!(lab.findings()[0].starts_with("chart-fails"), "{helm}");
    }
}

#[test]
fn a_list_that_the_defaults_leave_empty_is_no_mistake_until_the_chart_is_deployed() {
    let ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\nspec:\n  ingressClassName: a\n  rules:\n\
        {{- range .Values.hosts }}\n  - host: {{ . }}\n{{- end }}\n";
    let Some(lab) = Lab::with(&[("web/templates/ingress.yaml", ingress)]) else { return };
    assert_eq!(lab.findings(), [""; 0]);
    lab.write(".render-config.yaml", "deploy: {live: [{chart: web, release: web, namespace: shop}]}");
    assert_eq!(lab.findings(), ["missing-field web/templates/ingress.yaml:4"]);
}

#[test]
fn a_chart_is_told_the_version_and_the_apis_of_its_cluster() {
    let template = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"monitoring.coreos.com/v1/ServiceMonitor\" }}}}\n{}{{{{ end }}}}",
        SERVICE.replace(".Values.service.port", ".Capabilities.KubeVersion.Minor")
    );
    let config = "cluster: {version: '1.31'}\ndeploy: {prod: [{chart: web, release: one, namespace: shop}]}";
    let Some(lab) = Lab::with(&[("web/templates/service.yaml", &template), (".render-config.yaml", config)])
    else {
        return;
    };
    assert_eq!(lab.services(), ["shop/one ClusterIP 31"]);
}

#[test]
fn helm_charts_give_the_services_of_kustomize() {
    let template =
        SERVICE.replace("spec:", "  namespace: {{ .Values.namespace | default .Release.Namespace }}\nspec:");
    let base = "helmGlobals: {chartHome: ..}\nnamePrefix: x-\nhelmCharts:
- {name: web}
- {name: web, releaseName: own, namespace: own, valuesFile: low.yaml, valuesInline: {service: {port: 2}}}
- {name: web, releaseName: merge, valuesFile: low.yaml, valuesMerge: merge, valuesInline: {service: {port: 2}}}
- {name: web, releaseName: replace, valuesFile: low.yaml, valuesMerge: replace, valuesInline: {namespace: fixed}}
- {name: web, releaseName: more, valuesInline: {service: {port: 2}}, additionalValuesFiles: [low.yaml]}
patches: [{target: {name: more}, patch: '[{\"op\": \"replace\", \"path\": \"/spec/type\", \"value\": \"NodePort\"}]'}]";
    let files = [
        ("web/templates/service.yaml", &*template),
        ("base/kustomization.yaml", base),
        ("base/low.yaml", "service: {port: 1}"),
        ("a/kustomization.yaml", "{namespace: a, resources: [../base]}"),
        ("b/kustomization.yaml", "{namespace: b, resources: [../base]}"),
    ];
    let Some((lab, _)) = Lab::with(&files).zip(tool("bin/kustomize")) else { return };
    let built = lab.shell("for top in a b; do kustomize build --enable-helm --load-restrictor LoadRestrictionsNone $top; echo ---; done");
    let expected = as_rows(documents(&built.ok()).iter());
    assert_eq!((lab.services(), expected.len()), (expected, 10));
}

#[test]
fn a_chart_is_told_of_the_apis_that_its_own_cluster_defines() {
    let asked = [
        "mesh.example.com/v1",
        "mesh.example.com/v1/Door",
        "mesh.example.com/v0",
        "mesh.example.com/v1/Wall",
    ];
    let ports = asked.iter().zip(1..).map(|(api, port)| {
        format!("  {{{{- if .Capabilities.APIVersions.Has \"{api}\" }}}}\n  - {{name: p{port}, port: {port}}}\n  {{{{- end }}}}\n")
    });
    // It is large enough to be left unparsed at first.
    let definition = |group: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: doors.{group}}}\nspec:\n  group: {group}\n  \
             names: {{kind: Door}}\n  versions:\n  - {{name: v0, served: false}}\n  - {{name: v1, served: true, deprecationWarning: {}}}\n",
            "a".repeat(5000)
        )
    };
    let directory = application("definitions", &HERE.replace("web", "plain"));
    let config = "deploy:\n  bare: [release.yaml]\n  built: [release.yaml, built]\n  later: [release.yaml, directory.yaml]";
    let Some(lab) = Lab::with(&[
        ("web/templates/service.yaml", &(SERVICE.to_owned() + &String::from_iter(ports))),
        ("release.yaml", &helm_release("web", LOCAL)),
        ("built/kustomization.yaml", "resources: [door.yaml]"),
        ("built/door.yaml", &definition("mesh.example.com")),
        ("directory.yaml", &directory),
        ("plain/door.yaml", &definition("mesh.example.com")),
        (".render-config.yaml", config),
    ]) else {
        return;
    };
    assert_eq!(lab.services(), ["", " 1 2", " 1 2"].map(|ports| format!("shop/web ClusterIP 80{ports}")));

    lab.renders();
    lab.write("plain/other.yaml", &definition("other.example.com"));
    assert_eq!((lab.services().len(), lab.renders()), (3, 0));
}
