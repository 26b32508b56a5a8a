//! Where each cluster starts: at the config's `deploy`, at Flux's bootstrap, or at an app that no other deploys.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::follow::{Follower, Ground, Made, Position};
use super::holders::{self, Holder};
use crate::deploy::app::{AppId, Tool};
use crate::deploy::argo::OWN_NAME;
use crate::deploy::flux::bootstrap::Bootstrap;
use crate::deploy::order::{Chart, Order, Recipe, Source};
use crate::deploy::{applied, stage};
use crate::kustomize::{Edits, Object};
use crate::project::charts::find::guessed_releases;
use crate::project::discover;
use crate::text::Diagnostic;
use crate::text::files::Listing;
use crate::text::yaml::Text;

/// How a cluster came to be known.
pub struct Start {
    /// The folder of its root, as the user would type it.
    pub place: Option<PathBuf>,
    /// See [`DeclaredCluster::is_open`](crate::deploy::app::DeclaredCluster::is_open).
    pub is_open: bool,
}

pub struct Roots<'a> {
    ground: &'a Ground<'a>,
    pub follower: Follower<'a>,
    pub starts: IndexMap<Text, Start>,
    bootstrapped: HashSet<Text>,
    /// The apps of the roots that have started, each with its cluster. The follower may not have read them yet.
    started: HashSet<(Text, AppId)>,
    /// By absolute folder, the apps in the loose files that are roots, until the first of those starts.
    undecided: HashMap<PathBuf, Vec<AppId>>,
    /// The folders whose loose files are for a cluster of their own.
    apart: HashSet<PathBuf>,
    count: usize,
}

impl<'a> Roots<'a> {
    pub fn new(ground: &'a Ground<'a>, follower: Follower<'a>) -> Self {
        Self {
            ground,
            follower,
            starts: IndexMap::new(),
            bootstrapped: HashSet::default(),
            started: HashSet::default(),
            undecided: HashMap::default(),
            apart: HashSet::default(),
            count: 0,
        }
    }

    fn start(&mut self, cluster: &Text, place: Option<PathBuf>, is_open: bool) -> Position {
        let start = self.starts.entry(cluster.clone()).or_insert(Start { place, is_open });
        self.follower.places.extend(start.place.clone().map(|place| (cluster.clone(), place)));
        self.follower.known(cluster);
        self.count += 1;
        Position { root: self.count, cluster: cluster.clone(), ..Position::default() }
    }

    /// The files that `made` read, by absolute path, each with its cluster.
    fn files_of<'m>(&self, made: &'m Made) -> impl Iterator<Item = (PathBuf, &'m Text)> + use<'m, 'a> {
        let files = self.ground.repository.run.files;
        made.built.inputs.iter().map(move |input| (files.absolute(&input.path), &made.position.cluster))
    }

    fn deployed_files(&self) -> HashMap<PathBuf, Text> {
        let files = self.follower.made.iter().flat_map(|made| self.files_of(made));
        files.map(|(file, cluster)| (file, cluster.clone())).collect()
    }

    pub fn follow_stated(&mut self) -> Result<(), Box<Diagnostic>> {
        let repository = self.ground.repository;
        let config = &repository.run.config;
        let file: Arc<Path> = repository.run.relative(&config.file()).into();
        for (cluster, roots) in &config.stated.roots {
            let place = roots.first().map(|root| repository.run.relative(&root.path));
            for root in roots {
                let is_asked = self.follower.scope.has(&file);
                let position = Position { is_asked, ..self.start(cluster, place.clone(), false) };
                let order = applied::read(root, repository.inside(&root.path), &self.follower.view(cluster));
                self.follower.add_order(order, &file, position);
            }
        }
        self.follower.run()
    }

    pub fn follow_bootstraps(
        &mut self,
        bootstraps: Vec<(Bootstrap, &Holder)>,
    ) -> Result<(), Box<Diagnostic>> {
        let (repository, deployed) = (self.ground.repository, self.deployed_files());
        let mut namesakes: HashMap<String, usize> = HashMap::default();
        bootstraps.iter().for_each(|(one, _)| *namesakes.entry(one.cluster()).or_default() += 1);
        for (one, holder) in bootstraps {
            let (path, name) = (one.path(), one.cluster());
            let own = if namesakes[&name] > 1 { path.to_string_lossy().into() } else { Text::from(name) };
            let cluster = deployed.get(&holder.file).unwrap_or(&own);
            let position = self.start(cluster, Some(repository.shown(&path)), false);
            self.bootstrapped.insert(cluster.clone());
            self.follower.known(cluster).bootstrap = Some(one.source());
            let file = repository.run.relative(&holder.file).into();
            self.follower.add_app(&Arc::new(Object::of_file(one.kustomization, &file)), &position);
        }
        self.follower.run()
    }

    /// Follows the apps that are applied from outside, and leaves those that a kustomization has stopped listing.
    pub fn follow_others(&mut self, holders: &[Holder]) -> Result<(), Box<Diagnostic>> {
        let deployed = self.deployed_files();
        let closed: HashSet<PathBuf> =
            self.follower.made.iter().filter_map(|made| self.folder_of(made)).collect();
        let is_left = |holder: &&Holder| {
            holder.apps().next().is_some()
                && !deployed.contains_key(&holder.file)
                && !holder.file.ancestors().any(|above| closed.contains(above))
        };
        let mut left = Vec::from_iter(holders.iter().filter(is_left));
        let has_only_releases = |holder: &Holder| holder.apps().all(|(id, _)| id.tool == Tool::HelmRelease);
        let first_level = self.first_level(&left)?;
        let places: HashMap<&PathBuf, usize> =
            left.iter().enumerate().map(|(at, holder)| (&holder.file, at)).collect();
        let (mut is_child, mut is_parent) = (vec![false; left.len()], vec![false; left.len()]);
        let mut built_by: HashMap<PathBuf, HashSet<usize>> = HashMap::default();
        for made in &first_level {
            let parent = made.position.root;
            for &child in self.files_of(made).filter_map(|(file, _)| places.get(&file)) {
                is_child[child] |= child != parent;
                is_parent[parent] |= child != parent && !has_only_releases(left[child]);
            }
            self.folder_of(made)
                .into_iter()
                .for_each(|folder| _ = built_by.entry(folder).or_default().insert(parent));
        }
        let is_unlisted = |at: usize, holder: &Holder| {
            let is_own = |folder: &Path| built_by.get(folder).is_some_and(|all| all.contains(&at));
            let in_other = |folder: &Path| built_by.contains_key(folder) && !is_own(folder);
            holders::kustomization_above(holder, self.ground.repository)
                .is_some_and(|folder| !is_own(&folder))
                || holder.file.ancestors().any(in_other)
        };
        let ranked =
            left.drain(..).enumerate().filter(|&(at, holder)| is_parent[at] || !is_unlisted(at, holder));
        let (children, roots): (Vec<_>, Vec<_>) = ranked.partition(|&(at, _)| is_child[at]);
        let mut beside = HashSet::default();
        for (_, holder) in roots.iter().filter(|(_, holder)| !holder.is_top) {
            self.undecided
                .entry(holder.folder().to_owned())
                .or_default()
                .extend(holder.apps().map(|(id, _)| id));
        }
        roots.iter().for_each(|(_, holder)| self.start_holder(holder, holders, &mut beside));
        self.follower.run()?;
        // Apps that deploy each other have no root, so one of them stands in.
        let (mut deployed, mut counted) = (HashSet::default(), 0);
        for (_, holder) in children.into_iter().filter(|&(at, _)| is_parent[at]) {
            let new = self.follower.made[counted..].iter().flat_map(|made| self.files_of(made));
            deployed.extend(new.map(|(file, _)| file));
            counted = self.follower.made.len();
            if !deployed.contains(&holder.file) {
                self.start_holder(holder, holders, &mut beside);
                self.follower.run()?;
            }
        }
        Ok(())
    }

    /// Follows the charts in the absolute `folders`, which give apps, unless something deploys them. Each
    /// `values-NAME.yaml` makes a cluster of that name.
    pub fn follow_charts(&mut self, folders: &[PathBuf]) -> Result<(), Box<Diagnostic>> {
        let repository = self.ground.repository;
        for folder in folders {
            if self.follower.charts.contains(folder) {
                continue;
            }
            let releases = guessed_releases(repository.run, folder);
            let has_variants = releases.len() > 1;
            for (place, release) in releases.into_iter().skip(usize::from(has_variants)) {
                let stem = place.file_stem().unwrap_or_default().to_string_lossy();
                let cluster =
                    Text::from(stem.strip_prefix("values-").filter(|_| has_variants).unwrap_or(OWN_NAME));
                let position = Position { is_guess: !has_variants, ..self.start(&cluster, None, true) };
                let recipe =
                    Recipe { path: repository.inside(folder), ..Chart::recipe(release, None, Vec::new()) };
                let order = Order { recipes: vec![recipe], ..Order::default() };
                self.follower.add_order(order, &repository.run.relative(&place).into(), position);
            }
            self.follower.run()?;
        }
        Ok(())
    }

    /// The absolute folder of a build that says by itself what belongs to it.
    fn folder_of(&self, made: &Made) -> Option<PathBuf> {
        let repository = self.ground.repository;
        let folder = repository.run.files.absolute(&repository.shown(&made.recipe.path));
        matches!(made.recipe.source, Source::Kustomization(_)).then_some(folder)
    }

    /// What the apps of each holder build. The root of each build is the position of its holder.
    fn first_level(&self, holders: &[&Holder]) -> Result<Vec<Made>, Box<Diagnostic>> {
        let mut trial = Follower::new(self.ground, self.follower.scope.clone(), true);
        for (root, holder) in holders.iter().enumerate() {
            let position =
                Position { root, cluster: root.to_string().into(), is_asked: true, ..Position::default() };
            holder.apps().for_each(|(_, app)| trial.add_app(app, &position));
        }
        trial.run()?;
        Ok(trial.made)
    }

    fn has_app(&self, cluster: &Text, id: AppId) -> bool {
        let app = (cluster.clone(), id);
        self.follower.seen.contains(&app) || self.started.contains(&app)
    }

    /// `beside` has each cluster and folder whose other files are known already.
    fn start_holder(&mut self, holder: &Holder, all: &[Holder], beside: &mut HashSet<(Text, PathBuf)>) {
        let repository = self.ground.repository;
        let (run, folder) = (repository.run, repository.inside(holder.folder()));
        let stage = stage::of(&folder);
        let mut cluster = Text::from(if stage.is_empty() { OWN_NAME } else { &stage });
        // Where Flux is bootstrapped, a Kustomization that names no other cluster has been left out of these.
        let is_bootstrapped =
            self.bootstrapped.contains(&cluster) || (stage.is_empty() && !self.bootstrapped.is_empty());
        if is_bootstrapped && holder.apps().all(|(id, _)| matches!(id.tool, Tool::Flux | Tool::HelmRelease)) {
            return;
        }
        // Two apps of one name are alternatives, and the loose files of a folder go together.
        let in_folder = self.undecided.remove(holder.folder()).unwrap_or_default();
        if in_folder.into_iter().any(|id| self.has_app(&cluster, id)) {
            self.apart.insert(folder.clone());
        }
        if !holder.is_top && self.apart.contains(&folder) {
            cluster = folder.to_string_lossy().into();
        }
        if holder.apps().any(|(id, _)| self.has_app(&cluster, id)) {
            let own = if holder.is_top { folder.clone() } else { repository.inside(&holder.file) };
            cluster = own.to_string_lossy().into();
        }
        self.started.extend(holder.apps().map(|(id, _)| (cluster.clone(), id)));
        let position = self.start(&cluster, (!stage.is_empty()).then(|| repository.shown(&folder)), true);
        if holder.is_top {
            let recipe = Recipe::new(folder, Default::default(), Source::Kustomization(Edits::default()));
            let order = Order { recipes: vec![recipe], ..Order::default() };
            return self.follower.add_order(order, &run.relative(&holder.file).into(), position);
        }
        // The files beside it are likely applied with it, and may hold its source and its variables.
        if beside.insert((cluster.clone(), folder)) {
            let files = discover::walk(run.files, holder.folder(), Listing::FOLDER).unwrap_or_default();
            let is_known = |file: &PathBuf| all.binary_search_by(|other| other.file.cmp(file)).is_ok();
            let has_data = |file: &PathBuf| {
                run.files
                    .text(file)
                    .is_ok_and(|file| ["ConfigMap", "Secret"].iter().any(|kind| file.text.contains(kind)))
            };
            for built in files
                .iter()
                .filter(|file| is_known(file) || has_data(file))
                .map(|file| repository.manifests(file))
            {
                self.follower.scope.meets(&built.inputs);
                built.objects.iter().for_each(|object| self.follower.known(&cluster).add(object));
                self.follower.settings.extend(built.inputs.iter().cloned());
            }
        }
        holder.apps().for_each(|(_, app)| self.follower.add_app(app, &position));
    }
}
