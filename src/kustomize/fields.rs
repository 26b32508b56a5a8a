//! Which fields of which kinds a transformer changes: kustomize's own lists, and what `configurations` adds.

use std::sync::{Arc, LazyLock};

use super::log::Outcome;
use super::object::Object;
use super::{limits, tree};
use crate::text::Span;
use crate::text::yaml::{Entry, Node, Text};

/// Where a Pod, a workload and a CronJob keep their containers.
pub const POD_SPECS: [&[&str]; 3] =
    [&["spec"], &["spec", "template", "spec"], &["spec", "jobTemplate", "spec", "template", "spec"]];

/// A group, a version and a kind. An empty part stands for any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kinds {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
}

impl Kinds {
    pub fn read(node: &Node) -> Self {
        let part = |key| tree::text_at(node, &[key]).into();
        Self { group: part("group"), version: part("version"), kind: part("kind") }
    }

    pub fn covers(&self, group: &str, version: &str, kind: &str) -> bool {
        let fits = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        fits(&self.kind, kind) && fits(&self.group, group) && fits(&self.version, version)
    }

    pub fn has(&self, object: &Object) -> bool {
        (self.kind.is_empty() || self.kind == object.identity.kind)
            && self.covers(object.group(), object.version(), &object.identity.kind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldSpec {
    pub kinds: Kinds,
    /// Keys from the root. A list on the way stands for each of its items, and `key[]` is never created.
    pub path: Vec<Text>,
    pub creates: bool,
    /// For a name reference: what it names.
    pub refers_to: Kinds,
}

impl FieldSpec {
    /// The field specs in the list under `key`.
    pub fn read_all(settings: &Node, key: &str) -> Outcome<Vec<Self>> {
        let read = |node: &Node| {
            let path = split(tree::text_at(node, &["path"]), '/');
            limits::check_path(path.len(), node.get("path").unwrap_or(node).span)?;
            let creates = tree::is_true(node, "create");
            Ok(Self { kinds: Kinds::read(node), path, creates, refers_to: Kinds::default() })
        };
        tree::items_at(settings, key).iter().map(read).collect()
    }

    /// A field of every kind, which is made if it is missing.
    pub fn creating(path: &str) -> Self {
        Self { kinds: Kinds::default(), path: split(path, '/'), creates: true, refers_to: Kinds::default() }
    }

    pub fn is(&self, path: &[&str]) -> bool {
        self.path == path
    }

    /// Calls `visit` on each field that the path reaches. A missing one is made from `blank`, if that is
    /// given and the field spec allows it.
    pub fn visit(&self, root: &mut Node, blank: Option<&Node>, visit: &mut impl FnMut(&mut Node)) {
        walk(root, &self.path, if self.creates { blank } else { None }, visit);
    }

    /// Like [`FieldSpec::visit`], with the key of each field that exists.
    pub fn visit_entries(&self, root: &mut Node, visit: &mut impl FnMut(&mut Entry)) {
        let Some((key, parents)) = self.path.split_last() else { return };
        let mut in_map = |map: &mut Node| {
            tree::entries_mut(map).iter_mut().filter(|entry| entry.key == *key).for_each(&mut *visit)
        };
        walk(root, parents, None, &mut |parent| {
            in_map(parent);
            tree::items_mut(parent).iter_mut().for_each(&mut in_map);
        });
    }
}

fn walk(node: &mut Node, path: &[Text], blank: Option<&Node>, visit: &mut impl FnMut(&mut Node)) {
    let Some((step, rest)) = path.split_first() else { return visit(node) };
    if tree::is_list(node) {
        return tree::items_mut(node).iter_mut().for_each(|item| walk(item, path, blank, visit));
    }
    let key = step.trim_end_matches("[]");
    if let Some(blank) = blank
        && key == step
        && node.is_map()
        && node.get(key).is_none_or(Node::is_nothing)
    {
        let made = if rest.is_empty() { blank.clone() } else { tree::map(blank.span, []) };
        tree::put(node, Entry::new(key, made));
    }
    if let Some(child) = tree::get_mut(node, key) {
        walk(child, rest, blank, visit);
    }
}

/// Splits a path at each `separator` that has no backslash before it.
pub fn split(path: &str, separator: char) -> Vec<Text> {
    let mut steps: Vec<Text> = Vec::new();
    for part in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match steps.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            _ => steps.push(part.into()),
        }
    }
    steps
}

/// One of kustomize's lists of fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Namespace,
    Prefix,
    Suffix,
    Labels,
    TemplateLabels,
    CommonLabels,
    Annotations,
    Replicas,
    Vars,
    NameReferences,
    /// `metadata.labels` alone. No configuration extends it.
    OwnLabels,
}

/// The key of each list in a file under `configurations`.
const TABLE_KEYS: [(&str, Table); 9] = [
    ("namespace", Table::Namespace),
    ("namePrefix", Table::Prefix),
    ("nameSuffix", Table::Suffix),
    ("labels", Table::Labels),
    ("templateLabels", Table::TemplateLabels),
    ("commonLabels", Table::CommonLabels),
    ("commonAnnotations", Table::Annotations),
    ("replicas", Table::Replicas),
    ("varReference", Table::Vars),
];

/// Rows for the tables, from one file under `configurations` or from kustomize itself.
#[derive(Debug, Default)]
pub struct Configuration {
    rows: Vec<(Table, FieldSpec)>,
    /// Tells one file from another.
    pub span: Span,
}

impl Configuration {
    pub fn read(root: &Node) -> Outcome<Self> {
        let mut rows = Vec::new();
        for (key, table) in TABLE_KEYS {
            rows.extend(FieldSpec::read_all(root, key)?.into_iter().map(|field| (table, field)));
        }
        for reference in tree::items_at(root, "nameReference") {
            for field in FieldSpec::read_all(reference, "fieldSpecs")? {
                let field = FieldSpec { refers_to: Kinds::read(reference), ..field };
                rows.push((Table::NameReferences, field));
            }
        }
        Ok(Self { rows, span: root.span })
    }

    fn table(&self, table: Table) -> impl Iterator<Item = &FieldSpec> {
        self.rows.iter().filter(move |row| row.0 == table).map(|row| &row.1)
    }
}

/// The fields of one step: its own, and then those of some tables.
#[derive(Debug, Default)]
pub struct Fields {
    pub own: Vec<FieldSpec>,
    pub tables: &'static [Table],
}

impl Fields {
    pub const fn of(tables: &'static [Table]) -> Self {
        Self { own: Vec::new(), tables }
    }

    pub fn resolve<'f>(&'f self, configurations: &'f [Arc<Configuration>]) -> Vec<&'f FieldSpec> {
        let mut fields = Vec::from_iter(&self.own);
        for &table in self.tables {
            let added = configurations.iter().flat_map(|configuration| configuration.table(table));
            for field in DEFAULTS.table(table).chain(added) {
                // kustomize drops a field spec that covers an earlier one, even if it covers more.
                let repeats = |earlier: &&FieldSpec| {
                    field.kinds.covers(&earlier.kinds.group, &earlier.kinds.version, &earlier.kinds.kind)
                        && earlier.path == field.path
                        && earlier.refers_to == field.refers_to
                };
                if !fields.iter().any(repeats) {
                    fields.push(field);
                }
            }
        }
        fields
    }
}

/// A group, a version and a kind.
type Kind = (&'static str, &'static str, &'static str);

const ANY: Kind = ("", "", "");
const SERVICE: Kind = ("", "v1", "Service");
const CONTROLLER: Kind = ("", "v1", "ReplicationController");
const DEPLOYMENT: Kind = ("", "", "Deployment");
const REPLICA_SET: Kind = ("", "", "ReplicaSet");
const DAEMON_SET: Kind = ("", "", "DaemonSet");
const STATEFUL_SET: Kind = ("apps", "", "StatefulSet");
const JOB: Kind = ("batch", "", "Job");
const CRON_JOB: Kind = ("batch", "", "CronJob");
const INGRESS: Kind = ("", "", "Ingress");
const API_SERVICE: Kind = ("apiregistration.k8s.io", "", "APIService");

/// Of kustomize's name references, only those to a Service are here.
static DEFAULTS: LazyLock<Configuration> = LazyLock::new(|| {
    const CREATE: bool = true;
    const EXTEND: bool = false;
    let mut rows = Vec::new();
    let mut add = |table: Table, creates: bool, kinds: &[Kind], path: &str| {
        let owned = |(group, version, kind): Kind| Kinds {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
        };
        let refers_to = owned(if table == Table::NameReferences { SERVICE } else { ANY });
        for &kind in kinds {
            let field = FieldSpec {
                kinds: owned(kind),
                path: split(path, '/'),
                creates,
                refers_to: refers_to.clone(),
            };
            rows.push((table, field));
        }
    };

    add(Table::Prefix, EXTEND, &[ANY], "metadata/name");
    add(Table::Suffix, EXTEND, &[ANY], "metadata/name");
    add(Table::Namespace, CREATE, &[("", "", "Namespace")], "metadata/name");
    add(Table::Namespace, CREATE, &[API_SERVICE], "spec/service/namespace");
    let definition = ("apiextensions.k8s.io", "", "CustomResourceDefinition");
    add(Table::Namespace, EXTEND, &[definition], "spec/conversion/webhook/clientConfig/service/namespace");
    let scaled = [DEPLOYMENT, REPLICA_SET, ("", "", "ReplicationController"), ("", "", "StatefulSet")];
    add(Table::Replicas, CREATE, &scaled, "spec/replicas");

    add(Table::OwnLabels, CREATE, &[ANY], "metadata/labels");
    let templated = [CONTROLLER, DEPLOYMENT, REPLICA_SET, DAEMON_SET, STATEFUL_SET, JOB];
    for (table, map) in [
        (Table::TemplateLabels, "labels"),
        (Table::CommonLabels, "labels"),
        (Table::Annotations, "annotations"),
    ] {
        add(table, CREATE, &[ANY], &format!("metadata/{map}"));
        add(table, CREATE, &templated, &format!("spec/template/metadata/{map}"));
        add(table, CREATE, &[CRON_JOB], &format!("spec/jobTemplate/metadata/{map}"));
        add(table, CREATE, &[CRON_JOB], &format!("spec/jobTemplate/spec/template/metadata/{map}"));
        if table != Table::Annotations {
            add(table, CREATE, &[STATEFUL_SET], "spec/volumeClaimTemplates[]/metadata/labels");
        }
    }

    let selectors = Table::CommonLabels;
    add(selectors, CREATE, &[SERVICE, CONTROLLER], "spec/selector");
    add(selectors, CREATE, &[DEPLOYMENT, REPLICA_SET, DAEMON_SET, STATEFUL_SET], "spec/selector/matchLabels");
    add(selectors, EXTEND, &[JOB, ("policy", "", "PodDisruptionBudget")], "spec/selector/matchLabels");
    add(selectors, EXTEND, &[CRON_JOB], "spec/jobTemplate/spec/selector/matchLabels");
    for peer in ["", "ingress/from/", "egress/to/"] {
        let policy = ("networking.k8s.io", "", "NetworkPolicy");
        add(selectors, EXTEND, &[policy], &format!("spec/{peer}podSelector/matchLabels"));
    }
    for rule in [
        "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution",
        "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution",
        "topologySpreadConstraints",
    ] {
        let kinds = [("apps", "", "Deployment"), STATEFUL_SET];
        add(selectors, EXTEND, &kinds, &format!("spec/template/spec/{rule}/labelSelector/matchLabels"));
    }

    let references = Table::NameReferences;
    add(references, EXTEND, &[STATEFUL_SET], "spec/serviceName");
    add(references, EXTEND, &[API_SERVICE], "spec/service/name");
    add(references, EXTEND, &[INGRESS], "spec/rules/http/paths/backend/serviceName");
    add(references, EXTEND, &[INGRESS], "spec/backend/serviceName");
    add(references, EXTEND, &[INGRESS], "spec/rules/http/paths/backend/service/name");
    add(references, EXTEND, &[INGRESS], "spec/defaultBackend/service/name");
    for kind in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
        add(
            references,
            EXTEND,
            &[("admissionregistration.k8s.io", "", kind)],
            "webhooks/clientConfig/service",
        );
    }

    add(Table::Vars, EXTEND, &[ANY], "metadata/labels");
    add(Table::Vars, EXTEND, &[ANY], "metadata/annotations");
    add(Table::Vars, EXTEND, &[DEPLOYMENT], "spec/template/metadata/annotations");
    for path in ["spec/ports/port", "spec/ports/targetPort"] {
        add(Table::Vars, EXTEND, &[("", "", "Service")], path);
    }
    for path in ["spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"] {
        add(Table::Vars, EXTEND, &[INGRESS], path);
    }
    let pods: [(&[Kind], &str); 3] = [
        (&[("", "", "Pod")], "spec"),
        (
            &[DEPLOYMENT, REPLICA_SET, DAEMON_SET, ("", "", "StatefulSet"), ("", "", "Job")],
            "spec/template/spec",
        ),
        (&[("", "", "CronJob")], "spec/jobTemplate/spec/template/spec"),
    ];
    for (kinds, pod) in pods {
        for containers in ["containers", "initContainers"] {
            for field in ["args", "command", "env/value", "volumeMounts/mountPath"] {
                add(Table::Vars, EXTEND, kinds, &format!("{pod}/{containers}/{field}"));
            }
        }
    }
    Configuration { rows, span: Span::default() }
});
