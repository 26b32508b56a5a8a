//! Every policy of the inputs, filed under one label that its pods must have.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::party::{Party, ROLE_WORDS};
use crate::graph::index::{PlacedManifest, PlacedWorkload};
use crate::graph::objects::Objects;
use crate::kube::kinds::{self, Policy};

use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Text;

/// The policies that are tried on pods for labels which those may or may not have.
const MOST_DOUBTFUL: usize = 32;

pub struct Filed<'a> {
    pub placed: PlacedManifest<'a>,
    pub policy: Policy,
}

/// Positions in [`Policies::all`].
#[derive(Default)]
struct Drawer {
    /// By key, and then by value.
    labelled: IndexMap<Text, IndexMap<Text, Vec<usize>>>,
    /// The keys among those that controllers and meshes put on pods.
    added_keys: Vec<Text>,
    /// They need no one label.
    others: Vec<usize>,
}

#[derive(Default)]
pub struct Policies<'a> {
    pub all: Vec<Filed<'a>>,
    /// By namespace. Under `None` is every policy, and under `""` those that may be in any.
    drawers: HashMap<Option<&'a str>, Drawer>,
    /// The Namespace objects of each name.
    pub(super) namespaces: HashMap<&'a str, Vec<PlacedManifest<'a>>>,
    /// The keys of their labels.
    pub(super) namespace_keys: HashSet<&'a str>,
    /// For each role, the workloads whose name or program suggests it.
    pub(super) in_role: [Vec<PlacedWorkload<'a>>; 2],
    /// The workloads that may answer DNS.
    pub(super) dns_servers: Vec<PlacedWorkload<'a>>,
}

impl<'a> Policies<'a> {
    pub(in crate::graph) fn new(objects: &Objects<'a>) -> Self {
        let placed = kinds::POLICIES.iter().flat_map(|kind| objects.of_kind(kind).all());
        let all = crate::parallel::each(&Vec::from_iter(placed), |&&placed| Filed {
            placed,
            policy: Policy::read(placed.body),
        });
        if all.is_empty() {
            return Self::default();
        }
        let mut policies = Self { drawers: drawers(&all), all, ..Self::default() };
        for &namespace in objects.of_kind(&kinds::NAMESPACE).all() {
            policies.namespaces.entry(namespace.object.name()).or_default().push(namespace);
            let labels = namespace.body.root.at(&["metadata", "labels"]);
            policies
                .namespace_keys
                .extend(labels.iter().flat_map(|all| all.entries()).map(|one| one.key.as_str()));
        }
        policies.in_role = ROLE_WORDS.map(|words| {
            let is_like = |workload: &PlacedWorkload| {
                let image = workload.program.split(' ').next().unwrap_or_default();
                words.iter().any(|word| workload.name.contains(word) || image.contains(word))
            };
            objects.workloads.all().iter().copied().filter(is_like).collect()
        });
        let is_dns = |workload: &PlacedWorkload| {
            workload.name.contains("dns") || workload.ports.iter().any(|port| port.number == Some(53))
        };
        policies.dns_servers = objects.workloads.all().iter().copied().filter(is_dns).collect();
        policies
    }

    /// The policies that may select `pods`, in any build. Also gives whether those are all.
    pub(super) fn candidates(&self, pods: &Party, namespace: &str) -> (Vec<&Filed<'a>>, bool) {
        let all: &HashMap<Option<&str>, Drawer> = &self.drawers;
        let drawers = if namespace.is_empty() || is_placeholder(namespace) {
            [all.get(&None), None]
        } else {
            [all.get(&Some(namespace)), all.get(&Some(""))]
        };
        let (mut found, mut are_all) = (Vec::<usize>::new(), true);
        for drawer in drawers.into_iter().flatten() {
            found.extend(&drawer.others);
            let mut open_keys = Vec::new();
            for (key, value) in pods.labels.iter() {
                let Some(by_value) = drawer.labelled.get(key.as_str()) else { continue };
                found.extend(by_value.get(value.as_str()).into_iter().flatten());
                open_keys.extend(is_placeholder(value).then_some(key.as_str()));
            }
            let may_gain = |key: &&str| !pods.labels.contains_key(*key) && pods.may_gain(key);
            match pods.workload().filter(|workload| !workload.is_uncertain()) {
                Some(workload) => {
                    open_keys.extend(drawer.added_keys.iter().map(Text::as_str).filter(may_gain));
                    let passing = workload.body.passing_labels.iter().flat_map(|labels| labels.keys());
                    open_keys.extend(passing.map(String::as_str));
                }
                None => {
                    let keys = drawer.labelled.keys().map(Text::as_str);
                    open_keys.extend(keys.filter(may_gain).take(MOST_DOUBTFUL + 1));
                }
            }
            let open = open_keys.into_iter().filter_map(|key| drawer.labelled.get(key));
            let mut doubtful = open.flat_map(IndexMap::values).flatten();
            found.extend(doubtful.by_ref().take(MOST_DOUBTFUL));
            are_all &= doubtful.next().is_none();
        }
        found.sort_unstable();
        found.dedup();
        (found.into_iter().map(|position| &self.all[position]).collect(), are_all)
    }
}

/// Each policy goes under the rarest of its labels, since thousands may share another.
fn drawers<'a>(all: &[Filed<'a>]) -> HashMap<Option<&'a str>, Drawer> {
    let mut uses: HashMap<(&str, &str), usize> = HashMap::default();
    for term in all.iter().flat_map(|filed| &filed.policy.pods.terms) {
        term.values.iter().for_each(|value| *uses.entry((&term.key, value)).or_default() += 1);
    }
    let mut drawers: HashMap<_, Drawer> = HashMap::default();
    for (position, Filed { placed, policy }) in all.iter().enumerate() {
        let needed = policy.pods.terms.iter().filter(|term| !term.is_negated && !term.values.is_empty());
        let rarest = needed.filter(|_| !placed.is_uncertain()).min_by_key(|term| {
            term.values.iter().map(|value| uses[&(term.key.as_str(), value.as_str())]).sum::<usize>()
        });
        let namespace = placed.object.namespace();
        let namespace = if policy.is_cluster_wide || is_placeholder(namespace) { "" } else { namespace };
        for name in [Some(namespace), None] {
            let drawer = drawers.entry(name).or_default();
            let Some(term) = rarest else {
                drawer.others.push(position);
                continue;
            };
            let is_added = Party::is_added_label(&term.key);
            if is_added && !drawer.labelled.contains_key(&term.key) {
                drawer.added_keys.push(term.key.clone());
            }
            let by_value = drawer.labelled.entry(term.key.clone()).or_default();
            term.values.iter().for_each(|value| by_value.entry(value.clone()).or_default().push(position));
        }
    }
    drawers
}
