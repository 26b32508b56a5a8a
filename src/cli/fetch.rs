//! `render fetch`: puts the charts and bases that the inputs name into the cache.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::args::FetchArgs;
use super::disk::Disk;
use super::host::cache::Cache;
use super::host::download;
use super::revision::Revision;
use crate::commands::{Answer, CATALOG};
use crate::project::{Error, Options, Request, Run};
use crate::text::files::Files;
use crate::text::host::NO_HELM;
use crate::text::remote::Remote;
use crate::text::{count, limits, printable};

/// Downloads wait for the network, and not for a core.
const AT_ONCE: usize = 6;

enum Outcome {
    Kept,
    /// With its version or commit.
    Fetched(String),
    Failed(String),
}

pub fn run(disk: &Disk, args: &FetchArgs) -> Result<Answer, Error> {
    let cache =
        disk.machine.cache().ok_or_else(|| Error("there is no cache folder; set RENDER_CACHE".into()))?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let (mut seen, mut outcomes) = (BTreeSet::new(), Vec::new());
    // What is fetched may name more: a base its charts, and a chart its Applications.
    for _ in 0..limits::CHART_DEPTH {
        let new = Vec::from_iter(named(args)?.into_iter().filter(|remote| seen.insert(remote.clone())));
        bar.inc_length(new.len() as u64);
        let round = fetch_all(cache, new, args.update, &bar);
        let has_more = round.iter().any(|(_, outcome)| matches!(outcome, Outcome::Fetched(_)));
        outcomes.extend(round);
        if !has_more {
            break;
        }
    }
    drop(bar);
    cache.trim_fetched(&Vec::from_iter(seen));
    outcomes.sort_by(|one, other| one.0.cmp(&other.0));

    let (mut answer, mut kept) = (Answer::default(), 0);
    for (remote, outcome) in outcomes {
        match outcome {
            Outcome::Kept => kept += 1,
            Outcome::Fetched(version) => {
                let name = remote.to_string();
                let pin = if name.ends_with(&version) { String::new() } else { format!(" ({version})") };
                answer.output.push(format!("{}\n", printable(&format!("fetched {name}{pin}"))));
            }
            Outcome::Failed(reason) => answer.notes.push(format!("error: cannot fetch {remote}: {reason}")),
        }
    }
    let (fetched, failed) = (count(answer.output.len(), "source"), answer.notes.len());
    answer.fails = failed > 0;
    if disk.host().and_then(|host| host.helm()).is_none() {
        answer.notes.push(format!("note: {NO_HELM}, so no chart was fetched"));
    }
    answer.notes.push(format!(
        "Fetched {fetched} into {}: {kept} there already, {failed} failed.",
        cache.folder.display()
    ));
    Ok(answer)
}

/// All that the builds ask the cache for, as it is now.
fn named(args: &FetchArgs) -> Result<Vec<Remote>, Error> {
    let mut disk = Disk::new()?;
    let revision =
        args.from.as_ref().map(|name| Revision::beside(&mut disk, name, &args.paths[0])).transpose()?;
    let run = Run::new(&disk, Arc::default(), CATALOG, Options::default());
    run.project(Request::deployed(&args.paths, None))?;
    if let Some(revision) = &revision {
        let paths = Vec::from_iter(args.paths.iter().filter(|path| revision.kind(path).is_ok()).cloned());
        run.over(revision).project(Request::deployed(&paths, None))?;
    }
    Ok(disk.machine.named())
}

fn fetch_all(
    cache: &Cache,
    remotes: Vec<Remote>,
    updates: bool,
    bar: &ProgressBar,
) -> Vec<(Remote, Outcome)> {
    let (waiting, done) = (Mutex::new(remotes), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let work = || {
        while let Some(remote) = next() {
            bar.set_message(printable(&remote.to_string()).into_owned());
            let outcome = match cache.fetched(&remote, true).filter(|_| !updates) {
                Some(_) => Outcome::Kept,
                None => fetch(cache, &remote).map_or_else(Outcome::Failed, Outcome::Fetched),
            };
            done.lock().unwrap_or_else(PoisonError::into_inner).push((remote, outcome));
            bar.inc(1);
        }
    };
    std::thread::scope(|scope| {
        // Where the system allows no more threads, this one does it all.
        (1..AT_ONCE).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
    done.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn fetch(cache: &Cache, remote: &Remote) -> Result<String, String> {
    let unwritable = |error| format!("cannot write to {}: {error}", cache.folder.display());
    let work = cache.start().map_err(unwritable)?;
    let version = download::get(remote, work.path())?;
    cache.finish(&work, remote, &version).map(|()| version).map_err(unwritable)
}
