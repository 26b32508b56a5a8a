//! Which builds share a cluster. This is the only place that decides it, and all guessing from folders is here.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::build::{Build, BuildId, BuildKind, Membership};
use super::stage;
use crate::helm::is_variant;
use crate::kube::kinds::Via;
use crate::text::yaml::LIMIT_EXCEEDED;
use crate::text::{Diagnostic, limits};

/// What the caller knows of all its inputs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Together {
    /// Builds share a cluster where the config or their own text shows it.
    #[default]
    IfShown,
    /// They share one unless they are for different stages, or are alternatives to each other.
    UnlessRivals,
    /// They all go to the same clusters.
    Always,
}

impl Together {
    pub fn if_stated(is_stated: bool) -> Self {
        if is_stated { Self::Always } else { Self::IfShown }
    }
}

/// What the config says of one build.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Declared {
    #[default]
    Nothing,
    Apart,
    /// Builds with the same number share a cluster.
    With(usize),
}

/// The builds that one cluster gets.
pub struct Cluster<'b> {
    /// Its environment or stage.
    pub label: Option<&'b str>,
    pub builds: Vec<&'b Build>,
}

/// The builds that move as one: a kustomization, a spec's file, or the loose files of a folder.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Unit {
    Cluster(String),
    Declared(usize),
    Path(PathBuf),
    Folder(PathBuf),
}

/// Gives each build its membership.
pub fn assign(builds: &mut [Build], together: Together, declared: impl Fn(&Build) -> Declared) {
    let root =
        common_folder(builds.iter().filter(|build| !build.is_context).map(|build| build.folder.as_path()));
    let mut units: IndexMap<Unit, (Vec<usize>, bool)> = IndexMap::new();
    for (position, build) in builds.iter_mut().enumerate() {
        if let Some(cluster) = &build.name.cluster {
            let stage = stage::of(Path::new(cluster));
            units.entry(Unit::Cluster(cluster.clone())).or_default().0.push(position);
            build.membership = Membership { id: BuildId(position), stage, ..Membership::default() };
            continue;
        }
        let declared = match together {
            // Each file of values is an alternative to the others.
            _ if build.kind == BuildKind::Chart
                && build.path().file_name().is_some_and(|name| is_variant(name.as_ref())) =>
            {
                Declared::Apart
            }
            Together::Always => Declared::With(0),
            _ => declared(build),
        };
        let unit = match (declared, build.kind) {
            (Declared::With(number), _) => Unit::Declared(number),
            (_, BuildKind::Loose) => Unit::Folder(build.folder.clone()),
            _ => Unit::Path(build.path().to_owned()),
        };
        let file = build.path().file_stem().filter(|_| build.kind == BuildKind::Spec).unwrap_or_default();
        let stage = stage::of(&build.folder.strip_prefix(&root).unwrap_or(&build.folder).join(file));
        let may_join = declared == Declared::Nothing
            && (together == Together::UnlessRivals || build.kind == BuildKind::Spec);
        let words = IndexSet::from([
            if may_join { stage.as_str() } else { "" },
            build.environment().unwrap_or_default(),
        ]);
        let label = Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(":");
        build.membership = Membership { id: BuildId(position), label, stage, ..Membership::default() };
        units.entry(unit).or_insert((Vec::new(), may_join)).0.push(position);
    }

    let is_worth_joining = units.values().filter(|(_, may_join)| *may_join).count() > 1;
    let mut teams = Teams::default();
    let (mut of_team, mut of_folder) = (HashMap::default(), HashMap::default());
    for (number, (unit, (positions, may_join))) in units.iter().enumerate() {
        let members = Vec::from_iter(positions.iter().map(|&position| &builds[position]));
        let team =
            if *may_join && is_worth_joining { teams.join(number, &members, together) } else { number };
        let is_declared = matches!(unit, Unit::Cluster(_) | Unit::Declared(_));
        // Specs and loose files side by side refer to each other, though they may be alternatives.
        let goes_by_folder = together == Together::IfShown && !is_declared && !members[0].is_kustomization();
        let folder = goes_by_folder.then(|| members[0].folder.clone());
        let beside = folder.as_ref().and_then(|folder| of_folder.get(folder)).copied();
        let group = *of_team.entry(team).or_insert(beside.unwrap_or(team));
        of_folder.extend(folder.filter(|_| beside.is_none()).map(|folder| (folder, group)));
        let is_sure = is_declared || (together == Together::IfShown && members[0].kind == BuildKind::Spec);
        for &position in positions {
            let membership = &mut builds[position].membership;
            (membership.group, membership.sure_group) = (group, is_sure.then_some(team));
        }
    }
}

fn common_folder<'p>(folders: impl Iterator<Item = &'p Path>) -> PathBuf {
    let shared = |all: &'p Path, next: &Path| {
        all.ancestors().find(|above| next.starts_with(above)).unwrap_or(Path::new(""))
    };
    // Its own name, such as `clusters`, still says what the folders in it are.
    folders
        .reduce(shared)
        .map(|all| if all.ends_with("clusters") { all.parent().unwrap_or(all) } else { all })
        .unwrap_or(Path::new(""))
        .to_owned()
}

/// What two specs have in common only if they are for one cluster, or are alternatives.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Sign {
    Gateway(Via),
    Include(PathBuf),
    Environment(String),
    NamedTogether,
}

#[derive(Default)]
struct Teams {
    /// The groups that show each sign.
    by_sign: HashMap<Sign, IndexSet<usize>>,
    by_group: HashMap<usize, Team>,
}

#[derive(Default)]
struct Team {
    /// Its Services and routes, each with the label of its build.
    names: HashSet<(String, String)>,
    /// The platform and the Kubernetes version of each environment, where they are stated.
    settings: HashMap<(String, &'static str), String>,
}

impl Teams {
    /// The first group that has a sign in common with the builds and nothing against them, or else `own`.
    fn join(&mut self, own: usize, builds: &[&Build], together: Together) -> usize {
        let (mut signs, mut team) = (IndexSet::new(), Team::default());
        signs.extend((together == Together::UnlessRivals).then_some(Sign::NamedTogether));
        for build in builds {
            signs.extend(build.spec.gateways.iter().map(|gateway| Sign::Gateway(gateway.via())));
            signs.extend(build.spec.included.iter().cloned().map(Sign::Include));
            signs.extend(build.environment().map(|name| Sign::Environment(name.into())));
            let label = &build.membership.label;
            let services = build.claims.iter().flatten().map(|claim| claim.id());
            let routes = build.objects.iter().filter(|object| object.route().is_some());
            let routes = routes.map(|route| format!("{} {}", route.namespace(), route.id()));
            team.names.extend(
                services
                    .chain(routes.filter(|_| together == Together::UnlessRivals))
                    .map(|name| (label.clone(), name)),
            );
            let stated = [
                ("platform", build.spec.platform.map(str::to_owned)),
                ("version", build.spec.version.map(|version| version.to_string())),
            ];
            team.settings
                .extend(stated.into_iter().filter_map(|(key, value)| Some(((label.clone(), key), value?))));
        }
        let mut candidates =
            signs.iter().filter_map(|sign| self.by_sign.get(sign)).flatten().take(limits::RIVALS);
        let group =
            candidates.find(|group| !self.by_group[*group].is_rival_of(&team)).copied().unwrap_or(own);
        for sign in signs {
            self.by_sign.entry(sign).or_default().insert(group);
        }
        let joined = self.by_group.entry(group).or_default();
        joined.names.extend(team.names);
        joined.settings.extend(team.settings);
        group
    }
}

impl Team {
    /// Two teams may give one name by mistake. Where half of the names are the same, one is a variant of the other.
    fn is_rival_of(&self, other: &Team) -> bool {
        let shared = other.names.iter().filter(|name| self.names.contains(*name)).count();
        (shared > 0 && 2 * shared >= other.names.len().min(self.names.len()))
            || other
                .settings
                .iter()
                .any(|(key, value)| self.settings.get(key).is_some_and(|own| own != value))
    }
}

impl Build {
    /// Whether its objects may count for `other`. A declared cluster has no builds but its own, and environments of
    /// different names are different clusters.
    pub fn may_share_cluster(&self, other: &Build) -> bool {
        if other.deployed.is_some() {
            return self.shares_cluster(other);
        }
        self.environment().zip(other.environment()).is_none_or(|(own, others)| own == others)
    }

    /// Whether both are one chart with other values, so that neither says anything of the other.
    pub fn is_alternative_to(&self, other: &Build) -> bool {
        [self.kind, other.kind] == [BuildKind::Chart; 2]
            && self.folder == other.folder
            && self.id() != other.id()
    }

    pub fn shares_cluster(&self, other: &Build) -> bool {
        let (own, others) = (&self.membership, &other.membership);
        own.group == others.group
            && (own.label.is_empty() || others.label.is_empty() || own.label == others.label)
    }

    /// Whether both are in one cluster, or are files of one project: side by side, one above the other, or named
    /// together. A kustomization lists all that belongs to it.
    pub fn is_close_to(&self, other: &Build) -> bool {
        let (own, others) = (&self.folder, &other.folder);
        let are_neighbours = || {
            own.parent() == others.parent()
                || own.starts_with(others)
                || others.starts_with(own)
                || (self.is_named && other.is_named)
        };
        self.shares_cluster(other)
            || (!self.is_kustomization() && !other.is_kustomization() && are_neighbours())
    }

    /// Whether a Service or a workload that this build's cluster lacks may be taken from `other`. Unrelated
    /// projects reuse names such as `web`, so one far away needs a spec or a stated namespace in its favour.
    pub fn may_borrow_from(&self, other: &Build, states_namespace: bool) -> bool {
        let has_spec = self.kind == BuildKind::Spec || other.kind == BuildKind::Spec;
        self.is_close_to(other)
            || (!self.is_kustomization() && !other.is_kustomization() && (has_spec || states_namespace))
    }
}

/// The clusters of one group of builds: one for each label. A build that has no label is in each of them.
pub fn by_label<'b>(builds: &[&'b Build]) -> Result<Vec<Cluster<'b>>, Diagnostic> {
    let mut named: IndexMap<&str, Vec<&Build>> = IndexMap::new();
    let mut everywhere = Vec::new();
    for &build in builds {
        match build.membership.label.as_str() {
            "" => {
                everywhere.extend(Some(build).filter(|build| build.service_count() + build.objects.len() > 0))
            }
            label => named.entry(label).or_default().push(build),
        }
    }
    if named.is_empty() {
        return Ok(vec![Cluster { label: None, builds: everywhere }]);
    }
    let repeated: usize = everywhere.iter().map(|build| build.service_count()).sum();
    if named.len() > 1 && repeated * named.len() > limits::SERVICES {
        let message = format!(
            "{repeated} Services in each of {} environments are more than the limit of {}",
            named.len(),
            limits::SERVICES
        );
        let first = everywhere.iter().flat_map(|build| build.claims.iter().flatten()).next();
        return Err(LIMIT_EXCEEDED
            .says(message, "choose one environment with `-e`")
            .at(first.map(|claim| claim.name_span).unwrap_or_default()));
    }
    let in_order = |(label, mut builds): (&'b str, Vec<&'b Build>)| {
        builds.extend(&everywhere);
        builds.sort_by_key(|build| build.membership.id);
        Cluster { label: Some(label), builds }
    };
    Ok(named.into_iter().map(in_order).collect())
}

/// Every cluster that holds something.
pub fn all(builds: &[Build]) -> Result<Vec<Cluster<'_>>, Diagnostic> {
    let mut groups: IndexMap<usize, Vec<&Build>> = IndexMap::new();
    builds.iter().for_each(|build| groups.entry(build.membership.group).or_default().push(build));
    let clusters = groups.values().map(|group| by_label(group)).collect::<Result<Vec<_>, _>>()?;
    Ok(clusters.into_iter().flatten().filter(|cluster| !cluster.builds.is_empty()).collect())
}

/// The groups of builds that surely go to the same clusters, so that what they hold can collide. A folder alone is
/// too weak a sign for that, since files side by side are often alternatives.
pub fn sure_groups(builds: &[Build]) -> Vec<Vec<&Build>> {
    let mut groups: IndexMap<Result<usize, &Path>, Vec<&Build>> = IndexMap::new();
    for file in
        builds.chunk_by(|one, other| (one.path(), &one.name.cluster) == (other.path(), &other.name.cluster))
    {
        let sure = file.iter().find_map(|build| build.membership.sure_group);
        groups.entry(sure.ok_or(file[0].path())).or_default().extend(file);
    }
    groups.into_values().collect()
}
