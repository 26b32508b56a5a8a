//! All objects of all builds, ready to be looked up.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::index::{
    Index, Mark, ObjectId, PerObject, Placed, PlacedManifest, Search, Steps, may_be_same_namespace,
};
use crate::deploy::app::Tool;
use crate::deploy::build::Build;
use crate::deploy::object::{Body, Object};
use crate::kube::kinds::{self, Kind, Manifest};
use crate::kube::workload::Workload;
use crate::rules::service::ServiceObject;
use crate::text::limits;

/// The kinds from which a chart or an operator makes objects, and names those after them.
const MAKERS: [&Kind; 3] = [&kinds::HELM_RELEASE, &kinds::APPLICATION, &kinds::CUSTOM_RESOURCE];

pub struct Objects<'a> {
    pub builds: &'a [Build],
    /// In the order of the builds.
    pub all: Vec<Placed<'a>>,
    pub services: Index<'a, ServiceObject>,
    pub workloads: Index<'a, Workload>,
    manifests: HashMap<&'static Kind, Index<'a, Manifest>>,
    pub(super) steps: Arc<Steps>,
    /// A file was skipped, or a build is incomplete.
    has_unread_parts: bool,
    /// The declared clusters that have an incomplete build.
    incomplete_clusters: HashSet<&'a str>,
    /// Those of the objects of [`MAKERS`].
    release_names: HashSet<&'a str>,
    /// Those that HelmReleases deploy into, and are not rendered.
    release_namespaces: HashSet<&'a str>,
    /// Each that an object is in, deploys into or declares.
    namespaces: HashSet<&'a str>,
    rendered: Rendered<'a>,
    /// The hosts that Istio's ServiceEntries add, each also by its first label.
    entry_hosts: HashSet<&'a str>,
}

impl<'a> Objects<'a> {
    pub fn new(builds: &'a [Build], has_skipped_files: bool) -> Self {
        let in_builds =
            builds.iter().flat_map(|build| build.objects.iter().map(move |object| (object, build)));
        let all = Vec::from_iter(in_builds.enumerate().map(|(id, (object, build))| Placed {
            id: ObjectId(id),
            object,
            build,
            body: &(),
        }));
        let (mut services, mut workloads) = (Vec::new(), Vec::new());
        let mut manifests: HashMap<_, Vec<PlacedManifest>> =
            HashMap::from_iter(kinds::ALL.iter().map(|&kind| (kind, Vec::new())));
        for placed in &all {
            match &placed.object.body {
                Body::Service(service) => services.push(placed.with(&**service)),
                Body::Workload(workload) => workloads.push(placed.with(&**workload)),
                Body::Manifest(manifest) => {
                    manifests.entry(manifest.kind).or_default().push(placed.with(manifest))
                }
            }
        }
        let entries = manifests[&kinds::SERVICE_ENTRY].iter().flat_map(|entry| entry.body.each("spec.hosts"));
        let hosts = entries.filter_map(|host| host.text());
        let entry_hosts = hosts.flat_map(|host| host.split('.').take(1).chain([host])).collect();
        let declared = manifests[&kinds::NAMESPACE].iter().map(|namespace| namespace.object.name());
        let used = all.iter().flat_map(|placed| [placed.object.namespace(), home_of(placed.object)]);
        let namespaces = used.chain(declared).chain(["", "default", "kube-system"]).collect();
        let steps = Arc::new(Steps::new(limits::GRAPH_STEPS));
        let apps = builds.iter().filter_map(|build| build.deployed.as_ref()?.app.as_deref());
        let releases = apps.filter(|app| app.id.tool == Tool::HelmRelease);
        let rendered: Rendered =
            releases.map(|app| (&*app.home, &*app.id.namespace, &*app.id.name)).collect();
        Self {
            builds,
            entry_hosts,

            incomplete_clusters: builds
                .iter()
                .filter(|build| !build.shows_all_objects)
                .filter_map(|build| build.name.cluster.as_deref())
                .collect(),
            namespaces,
            release_namespaces: manifests[&kinds::HELM_RELEASE]
                .iter()
                .filter(|release| !is_among(&rendered, **release))
                .map(|release| home_of(release.object))
                .collect(),
            rendered,
            release_names: MAKERS
                .iter()
                .flat_map(|kind| &manifests[kind])
                .map(|maker| maker.object.name())
                .collect(),
            services: Index::new(services, &steps),
            workloads: Index::new(workloads, &steps),
            manifests: manifests.into_iter().map(|(kind, all)| (kind, Index::new(all, &steps))).collect(),
            has_unread_parts: has_skipped_files || builds.iter().any(|build| !build.shows_all_objects),
            all,
            steps,
        }
    }

    pub fn of_kind(&self, kind: &'static Kind) -> &Index<'a, Manifest> {
        &self.manifests[kind]
    }

    pub fn table<T: Default>(&self) -> PerObject<T> {
        PerObject::new(self.all.len())
    }

    /// An object that one team deploys for all, such as a Gateway or a class. Another build may well have it, and
    /// then one for the same stage comes first. Far away, only a stated namespace makes it the one that is meant.
    pub fn shared(
        &self,
        kind: &'static Kind,
        from: &Build,
        namespace: &str,
        mark: Mark,
    ) -> Vec<PlacedManifest<'a>> {
        let has_no_namespace =
            [&kinds::INGRESS_CLASS, &kinds::INGRESS_CLASS_PARAMS, &kinds::GATEWAY_CLASS, &kinds::NAMESPACE]
                .contains(&kind);
        let mut found = self.of_kind(kind).nearest(from, namespace, &[mark], |placed| {
            has_no_namespace
                || placed.build.is_close_to(from)
                || (!namespace.is_empty() && placed.object.namespace() == namespace)
        });
        let stage = from.environment().unwrap_or(&from.membership.stage);
        if !stage.is_empty() && found.iter().any(|placed| placed.build.membership.stage == stage) {
            found.retain(|placed| placed.build.membership.stage == stage);
        }
        found
    }

    pub fn knows_namespace(&self, namespace: &str) -> bool {
        self.namespaces.contains(namespace)
    }

    pub fn is_service_entry(&self, host: &str) -> bool {
        self.entry_hosts.contains(host)
    }

    /// Whether the objects of a HelmRelease are among the builds.
    pub fn is_rendered(&self, release: PlacedManifest) -> bool {
        is_among(&self.rendered, release)
    }

    /// A chart names its objects after its release, and an operator after its resource.
    pub fn may_come_from_chart(&self, search: Search, name: &str) -> bool {
        self.makers_of(search, name).next().is_some()
    }

    /// The releases and custom resources whose name is a part of `name`.
    pub fn makers_of<'s>(
        &'s self,
        search: Search<'s>,
        name: &'s str,
    ) -> impl Iterator<Item = PlacedManifest<'a>> + use<'a, 's> {
        const LONGEST_RELEASE: usize = 53;
        let starts = [0].into_iter().chain(name.match_indices('-').map(|(at, _)| at + 1));
        let parts = starts.flat_map(move |start| {
            (1..=LONGEST_RELEASE).filter_map(move |length| name.get(start..start + length))
        });
        let known = parts.filter(|part| self.release_names.contains(part));
        known
            .flat_map(move |part| {
                MAKERS.into_iter().flat_map(move |kind| self.of_kind(kind).find(search, &[Mark::Name(part)]))
            })
            .filter(|one| makes_services(one) && !self.is_rendered(*one))
    }

    /// Whether a custom resource in `namespace` may have its operator make Services there.
    pub fn has_operated(&self, from: &Build, namespace: &str) -> bool {
        let search = Search::cluster(from, namespace);
        self.of_kind(&kinds::CUSTOM_RESOURCE).find(search, &[]).any(|one| makes_services(&one))
            || [&kinds::PROMETHEUS, &kinds::GATEWAY]
                .iter()
                .any(|kind| self.of_kind(kind).find(search, &[]).next().is_some())
    }

    /// Whether something that `render` does not see into may put objects into `namespace`.
    pub fn has_unseen(&self, from: &Build, namespace: &str) -> bool {
        let is_partial = match from.deployed.as_ref().map(|deployed| &deployed.cluster) {
            Some(cluster) => {
                cluster.is_open
                    || self.incomplete_clusters.contains(cluster.name.as_str())
                    || cluster.unseen.iter().any(|unseen| may_be_same_namespace(&unseen.namespace, namespace))
            }
            None => {
                let apps = [&kinds::APPLICATION, &kinds::APPLICATION_SET];
                self.has_unread_parts || apps.iter().any(|kind| !self.of_kind(kind).all().is_empty())
            }
        };
        let released = &self.release_namespaces;
        is_partial
            || released.contains(namespace)
            || released.contains("")
            || (namespace.is_empty() && !released.is_empty())
    }
}

/// The cluster, namespace and name of each HelmRelease whose chart is among the builds.
type Rendered<'a> = HashSet<(&'a str, &'a str, &'a str)>;

fn is_among(rendered: &Rendered, release: PlacedManifest) -> bool {
    let (cluster, object) = (release.build.name.cluster.as_deref(), release.object);
    object.is(&kinds::HELM_RELEASE)
        && cluster.is_some_and(|own| rendered.contains(&(own, object.namespace(), object.name())))
}

/// False for the custom resources that are often named after an application, and are known to make no Service.
fn makes_services(maker: &PlacedManifest) -> bool {
    const ENDINGS: [&str; 13] = [
        "Project",
        "Secret",
        "Store",
        "Rule",
        "Policy",
        "Repository",
        "Kustomization",
        "Dashboard",
        "Issuer",
        "Middleware",
        "Config",
        "ScaledObject",
        "ReplicationSource",
    ];
    match maker.kind_name() {
        // One that deploys a folder brings nothing that its build does not show.
        "Application" => [maker.each("spec.source.chart"), maker.each("spec.sources.chart")]
            .iter()
            .any(|charts| !charts.is_empty()),
        kind => !ENDINGS.iter().any(|ending| kind.ends_with(ending)),
    }
}

/// The namespace that an object deploys into, or else its own.
pub fn home_of(object: &Object) -> &str {
    let spec = object.manifest().and_then(|manifest| manifest.root.get("spec"));
    let target = spec
        .and_then(|spec| spec.text_at(&["targetNamespace"]).or(spec.text_at(&["destination", "namespace"])));
    target.unwrap_or(object.namespace())
}
