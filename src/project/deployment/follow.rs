//! Follows apps from their roots, through the objects that they build, since parents patch their children.
//!
//! It goes in waves, each on all cores. An app that asks for a source or a variable that no build has given yet waits
//! until nothing else can go on. Charts wait for the other builds, whose CustomResourceDefinitions they may ask about.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::checkout::Repository;
use super::evaluate;
use super::scope::Scope;
use crate::deploy::app::{App, AppId, Gap, PATH_MISSING, Substituted, Unseen};
use crate::deploy::flux::substitute::note_filled_in_above;
use crate::deploy::flux::variables::Variables;
use crate::deploy::known::Known;
use crate::deploy::order::{Order, Recipe, Source, View};
use crate::deploy::{self, repository};
use crate::helm::{CHART_FILE, Location, Release};
use crate::kustomize::{self, Input, Object};
use crate::parallel;
use crate::project::discover::is_kustomization;
use crate::project::overlays::graph::folder_of;
use crate::text::diagnostic::BuildName;
use crate::text::yaml::{LIMIT_EXCEEDED, Text};
use crate::text::{Diagnostic, Span, limits};

/// What holds for all the apps of one repository.
pub struct Ground<'a> {
    pub repository: &'a Repository<'a>,
    pub urls: repository::Repository,
    /// The sources that lie anywhere in it.
    pub elsewhere: Known,
}

/// Where something stands in the tree of apps.
#[derive(Clone, Default)]
pub struct Position {
    /// Tells its root from the others.
    pub root: usize,
    /// The cluster that it is in.
    pub cluster: Text,
    /// The app that put it there.
    pub app: Option<Arc<App>>,
    /// The command's paths hold that app, or one above it.
    pub is_asked: bool,
    /// That app, or one above it, substitutes variables from a Secret.
    pub has_secrets: bool,
    /// Those of the last Flux Kustomization that has substituted on the way here.
    pub variables: Option<Arc<Variables>>,
    /// Its root is a chart with its defaults, which whoever installs it may replace.
    pub is_guess: bool,
}

pub struct Made {
    pub position: Position,
    pub recipe: Recipe,
    pub built: kustomize::Build,
    pub substituted: Substituted,
    /// The command's paths hold a part of it.
    pub is_touched: bool,
}

pub struct Follower<'a> {
    ground: &'a Ground<'a>,
    pub scope: Scope<'a>,
    /// It builds what the first apps deploy, and follows none of the apps in that.
    is_shallow: bool,
    /// By cluster.
    known: HashMap<Text, Known>,
    unread: Vec<(Arc<Object>, Position)>,
    unbuilt: Vec<Vec<(Recipe, Position)>>,
    unfinished: Vec<Made>,
    /// How often each app's text has come up below each root.
    repeats: HashMap<(usize, Span), usize>,
    /// Each app, by the cluster that it lives in.
    pub seen: HashSet<(Text, AppId)>,
    pub apps: Vec<Arc<App>>,
    pub made: Vec<Made>,
    pub unseen: Vec<(Text, Unseen)>,
    /// The files beside manifests that decide what apps deploy.
    pub settings: Vec<Input>,
    /// The folder of each cluster's root.
    pub places: HashMap<Text, PathBuf>,
    /// The absolute folders of the charts that apps deploy, rendered or not.
    pub charts: HashSet<PathBuf>,
    /// The files of the releases that are not rendered.
    pub unrendered: Vec<Input>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Follower<'a> {
    pub fn new(ground: &'a Ground<'a>, scope: Scope<'a>, is_shallow: bool) -> Self {
        Self {
            ground,
            scope,
            is_shallow,
            known: HashMap::default(),
            unread: Vec::new(),
            unbuilt: Vec::new(),
            unfinished: Vec::new(),
            repeats: HashMap::default(),
            seen: HashSet::default(),
            apps: Vec::new(),
            made: Vec::new(),
            unseen: Vec::new(),
            settings: Vec::new(),
            places: HashMap::default(),
            charts: HashSet::default(),
            unrendered: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    pub fn known(&mut self, cluster: &Text) -> &mut Known {
        self.known.entry(cluster.clone()).or_default()
    }

    /// `cluster` must have been given to [`Follower::known`].
    pub fn view<'s>(&'s self, cluster: &'s str) -> View<'s> {
        let Ground { repository, urls, elsewhere } = self.ground;
        View {
            checkout: *repository,
            repository: urls,
            stated: &repository.run.config.stated,
            home: cluster,
            known: &self.known[cluster],
            elsewhere,
            is_early: false.into(),
            read: Vec::new().into(),
        }
    }

    /// Passes over an object that is no app, and an app that its cluster has already: a root often deploys itself.
    pub fn add_app(&mut self, object: &Arc<Object>, position: &Position) {
        let Some(id) = AppId::of(&object.root) else { return };
        let anywhere = (position.cluster.clone(), AppId { namespace: Text::default(), ..id.clone() });
        if !self.seen.contains(&anywhere) && self.seen.insert((position.cluster.clone(), id)) {
            let is_asked = position.is_asked || self.scope.has_part_of(&object.root);
            self.known(&position.cluster);
            self.unread.push((Arc::clone(object), Position { is_asked, ..position.clone() }));
        }
    }

    /// `file` holds the order, and `position` is that of its app.
    pub fn add_order(&mut self, mut order: Order, file: &Arc<Path>, position: Position) {
        for root in order.generated {
            self.add_app(&Arc::new(Object::of_file(root, file)), &position);
        }
        let position = Position { cluster: order.destination.unwrap_or(position.cluster), ..position };
        self.known(&position.cluster);
        let repository = self.ground.repository;
        self.charts.extend(
            order.unseen.iter().filter_map(|unseen| Some(repository.root.join(unseen.path.as_ref()?))),
        );
        for recipe in &mut order.recipes {
            if let Source::Chart(chart) = &mut recipe.source {
                chart.release.has_secrets |= position.has_secrets;
                chart.release.is_guess |= position.is_guess;
            }
            match &recipe.source {
                Source::Chart(chart) if matches!(chart.release.chart, Location::Remote(..)) => {
                    recipe.path = repository.inside(file)
                }
                Source::Chart(_) => _ = self.charts.insert(repository.root.join(&recipe.path)),
                _ => {}
            }
        }
        // No chart gives a file of apps.
        order.recipes.retain(|recipe| !self.is_shallow || !matches!(recipe.source, Source::Chart(_)));
        for unseen in order.unseen {
            let is_missing = unseen.gap == Gap::PathMissing;
            let has_path = |path: &PathBuf| self.scope.has(&self.ground.repository.shown(path));
            let is_asked = position.is_asked
                || unseen.path.as_ref().is_some_and(has_path)
                || (is_missing && self.scope.has_deletions());
            let unseen = Unseen { app: position.app.clone(), is_context: !is_asked, ..unseen };
            if is_missing && is_asked {
                self.diagnostics.push(path_missing(&unseen, file, &position.cluster));
            }
            self.unseen.push((position.cluster.clone(), unseen));
        }
        self.unbuilt.push(order.recipes.into_iter().map(|recipe| (recipe, position.clone())).collect());
    }

    /// It fails only past a limit.
    pub fn run(&mut self) -> Result<(), Box<Diagnostic>> {
        loop {
            // What is built comes first when nothing more can be waited for, since it may hold the source of an app.
            let has_moved = self.read(false)? | self.build(false) | self.finish(false)?;
            if !(has_moved || self.build(true) || self.finish(true)? || self.read(true)?) {
                return Ok(());
            }
        }
    }

    /// Reads the apps that need not wait, and gives whether there was one.
    fn read(&mut self, is_forced: bool) -> Result<bool, Box<Diagnostic>> {
        let unread = std::mem::take(&mut self.unread);
        let orders = parallel::map(&unread, |(object, position)| {
            let (view, id) = (self.view(&position.cluster), AppId::of(&object.root)?);
            let order = match object.doubt {
                Some(span) => Order::unseen(Gap::Uncertain, span),
                None => deploy::read(id.tool, &object.root, &view),
            };
            (is_forced || !view.is_early.get()).then(|| (id, order, view.read.take()))
        });
        let has_read = orders.iter().any(Option::is_some);
        for ((object, position), order) in unread.into_iter().zip(orders) {
            let Some((id, order, files)) = order else {
                self.unread.push((object, position));
                continue;
            };
            let is_too_many = order.unseen.iter().any(|unseen| unseen.gap == Gap::TooMany);
            if is_too_many || self.seen.len() + order.generated.len() > limits::APPS {
                let message = format!("this gives more than the limit of {} apps", limits::APPS);
                return Err(refusal(&object, message));
            }
            let files = Vec::from_iter(
                files.iter().filter_map(|file| Some(self.ground.repository.settings(file)?.0)),
            );
            let is_asked = self.scope.meets(&files) || position.is_asked;
            self.settings.extend(files.into_iter().filter(|_| order.unseen.is_empty()));
            let app = App {
                id,
                file: Arc::clone(&object.file),
                home: position.cluster.clone(),
                parent: position.app.clone(),
                pruning: order.pruning,
            };
            let app = Arc::new(app);
            self.apps.push(Arc::clone(&app));
            self.add_order(order, &object.file, Position { app: Some(app), is_asked, ..position });
        }
        Ok(has_read)
    }

    fn build(&mut self, with_charts: bool) -> bool {
        let is_ready = |order: &mut Vec<(Recipe, Position)>| {
            with_charts || !order.iter().any(|(recipe, _)| matches!(recipe.source, Source::Chart(_)))
        };
        let (orders, repository) =
            (Vec::from_iter(self.unbuilt.extract_if(.., is_ready)), self.ground.repository);
        // Apps that share a file would otherwise race to parse it.
        let recipes = orders.iter().flatten().map(|(recipe, _)| &recipe.source);
        let files =
            recipes.filter_map(|source| if let Source::Files(files) = source { Some(files) } else { None });
        parallel::map(&Vec::from_iter(HashSet::from_iter(files.flatten())), |file| {
            repository.manifests(file)
        });
        let built = parallel::map(&orders, |recipes| {
            let mut builds = Vec::from_iter(recipes.iter().map(|(recipe, at)| {
                let place = self.places.get(&at.cluster).map(PathBuf::as_path);
                evaluate::build(recipe, repository, place, &self.known[&at.cluster])
            }));
            if recipes.len() > 1 && recipes[0].1.app.is_some() {
                evaluate::keep_last(builds.iter_mut());
            }
            builds
        });
        let has_built = !orders.is_empty();
        for ((recipe, position), built) in orders.into_iter().flatten().zip(built.into_iter().flatten()) {
            // A Kustomization may bring its own variables.
            let known = self.known(&position.cluster);
            built.objects.iter().for_each(|object| known.add(object));
            let mut is_touched =
                self.scope.meets(&built.inputs) | self.scope.has_folder(&repository.shown(&recipe.path));
            if let Source::Chart(chart) = &recipe.source {
                is_touched |= chart.read.iter().any(|object| self.scope.has_part_of(object));
                let parts = built.inputs.iter().filter(|input| input.path.ends_with(CHART_FILE));
                self.charts.extend(parts.map(|input| repository.run.files.absolute(&folder_of(&input.path))));
                if built.objects.is_empty() && !built.is_complete {
                    self.add_unrendered(&chart.release, &recipe.path, built, position, is_touched);
                    continue;
                }
            }
            self.unfinished.push(Made {
                position,
                recipe,
                built,
                substituted: Substituted::default(),
                is_touched,
            });
        }
        has_built
    }

    /// It stays unseen in its own namespace, where an incomplete build would put its whole cluster in doubt.
    fn add_unrendered(
        &mut self,
        release: &Release,
        path: &Path,
        built: kustomize::Build,
        at: Position,
        is_touched: bool,
    ) {
        let is_asked = is_touched || at.is_asked;
        let unseen = |gap: kustomize::Gap| Unseen {
            namespace: release.namespace.clone(),
            path: matches!(release.chart, Location::Here(_)).then(|| path.to_owned()),
            app: at.app.clone(),
            is_context: !is_asked,
            ..Unseen::new(Gap::Chart(gap.reason.into()), gap.span)
        };
        self.unseen.extend(built.gaps.into_iter().map(|gap| (at.cluster.clone(), unseen(gap))));
        let folder = self.ground.repository.shown(path);
        let name =
            Arc::new(BuildName { cluster: Some(at.cluster.to_string()), ..BuildName::of_folder(&folder) });
        self.diagnostics
            .extend(built.diagnostics.into_iter().filter(|_| is_asked).map(|one| one.in_build(&name)));
        self.unrendered.extend(built.inputs);
    }

    /// Substitutes in the builds that need not wait, and gives whether there was one.
    fn finish(&mut self, is_forced: bool) -> Result<bool, Box<Diagnostic>> {
        let unfinished = std::mem::take(&mut self.unfinished);
        let finished = parallel::map(&unfinished, |made| {
            let (Some(steps), Some(app)) = (&made.recipe.flux, &made.position.app) else { return Some(None) };
            let view = self.view(&app.home);
            let mut variables = Variables::of(&steps.root, &view);
            if view.is_early.get() && !is_forced {
                return None;
            }
            if let Some(above) = &made.position.variables {
                note_filled_in_above(&mut variables, &steps.root, above);
            }
            let mut built = made.built.clone();
            let substituted = evaluate::finish(&mut built, steps, &app.id, &variables);
            Some(Some((built, substituted, variables)))
        });
        let has_finished = finished.iter().any(Option::is_some);
        for (mut made, finished) in unfinished.into_iter().zip(finished) {
            let Some(finished) = finished else {
                self.unfinished.push(made);
                continue;
            };
            if let Some((built, substituted, variables)) = finished {
                made.position.has_secrets |= variables.has_secrets;
                made.is_touched |= variables.sources.iter().any(|source| self.scope.has_part_of(source));
                (made.built, made.substituted) = (built, substituted);
                made.position.variables = Some(Arc::new(variables));
                let known = self.known(&made.position.cluster);
                made.built.objects.iter().for_each(|object| known.add(object));
            }
            if !self.is_shallow {
                self.add_children(&made)?;
            }
            self.made.push(made);
        }
        Ok(has_finished)
    }

    fn add_children(&mut self, made: &Made) -> Result<(), Box<Diagnostic>> {
        // A kustomization may have begun to list an app that lies below it.
        let kustomizations = made.built.inputs.iter().filter(|input| is_kustomization(&input.path));
        let asked = kustomizations.filter(|input| self.scope.has(&input.path));
        let asked: HashSet<&Path> = asked.filter_map(|input| input.path.parent()).collect();
        let depth = made.position.app.iter().flat_map(|app| app.chain()).count();
        for object in made.built.objects.iter().filter(|object| AppId::of(&object.root).is_some()) {
            let repeats = self.repeats.entry((made.position.root, object.root.span)).or_default();
            *repeats += 1;
            if *repeats > limits::APP_REPEATS {
                let message =
                    format!("this app is deployed more than the limit of {} times", limits::APP_REPEATS);
                return Err(refusal(object, message));
            }
            if depth >= limits::APP_DEPTH {
                let message =
                    format!("apps deploy each other deeper than the limit of {} levels", limits::APP_DEPTH);
                return Err(refusal(object, message));
            }
            let is_asked = made.position.is_asked
                || (made.is_touched && matches!(made.recipe.source, Source::Chart(_)))
                || object.file.ancestors().any(|above| asked.contains(above));
            self.add_app(object, &Position { is_asked, ..made.position.clone() });
        }
        Ok(())
    }
}

fn refusal(app: &Object, message: String) -> Box<Diagnostic> {
    let help =
        "look for an app that deploys itself under ever new names, or a folder that is deployed by many ways";
    Box::new(LIMIT_EXCEEDED.says(message, help).at(app.identity.name_span))
}

fn path_missing(unseen: &Unseen, file: &Path, cluster: &str) -> Diagnostic {
    let message = format!("the path of {} does not exist", unseen.title());
    let help = match unseen.app {
        Some(_) => "name a folder, from the root of the repository",
        None => "name a file or a folder, from the config's folder",
    };
    let name = BuildName { cluster: Some(cluster.into()), ..BuildName::of_folder(&folder_of(file)) };
    PATH_MISSING.says(message, help).at(unseen.span).in_build(&Arc::new(name))
}
