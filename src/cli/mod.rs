//! The command line: arguments, the terminal, the disk and git. It is the only code that does I/O.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod args;
mod console;
mod disk;
mod fetch;
mod fix;
mod git;
mod host;
mod lsp;
mod requests;
mod revision;
mod write;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};

use crate::commands::diff::command::Sides;
use crate::commands::{Answer, CATALOG, check, diff, explain, expose, import, render, report, trace};
use crate::project::output::json;
use crate::project::{Error, Options, Paths, Run};
use crate::text::files::Files;
use crate::text::{Sources, nearest, quoted};
use args::{CheckArgs, Cli, Command, DiffArgs, RenderArgs};
use disk::Disk;
use revision::Revision;

/// Runs the `render` command line with the arguments of this process.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return console::exit_from_parser(&error),
    };
    crate::parallel::own_process();
    let sources = Arc::default();
    let answer = Disk::new().and_then(|disk| answer(cli, disk, &sources));
    let code = console::show(answer, &sources);
    // The process is about to end, and freeing every text would only delay that.
    std::mem::forget(sources);
    code
}

fn start<'d>(disk: &'d Disk, sources: &Arc<Sources>, options: Options) -> Run<'d> {
    Run { ends_process: true, ..Run::new(disk, Arc::clone(sources), CATALOG, options) }
}

fn answer(cli: Cli, disk: Disk, sources: &Arc<Sources>) -> Result<Answer, Error> {
    let run = |options| start(&disk, sources, options);
    match cli.command {
        None => render(&run(cli.render.options()), &cli.render),
        Some(Command::Check(args)) => check(disk, sources, &args),
        Some(Command::Diff(args)) => diff(disk, sources, &args),
        Some(Command::Import(args)) => {
            import::command::run(&run(args.manifests.over(args.rules.options())), &args.paths, &args.env)
        }
        Some(Command::Expose(args)) => {
            expose::command::run(&run(args.rules.options()), &args.request(sources))
        }
        Some(Command::Report(args)) => {
            report::command::run(&run(args.options()), &args.paths, args.format(console::width()))
        }
        Some(Command::Trace(args)) => {
            trace::run(&run(args.options()), &args.question(console::has_color(&std::io::stdout())))
        }
        Some(Command::Fetch(args)) => fetch::run(&disk, &args),
        Some(Command::Explain { code, output }) => explain::run(CATALOG, code.as_deref(), output.into()),
        Some(Command::Lsp { .. }) => lsp::serve(),
        Some(Command::Schema) => Ok(Answer::printing(json::pretty(&crate::spec::schema::schema()))),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "render", &mut script);
            Ok(Answer::printing(String::from_utf8_lossy(&script)))
        }
    }
}

fn render(run: &Run, args: &RenderArgs) -> Result<Answer, Error> {
    if args.specs.is_empty() && std::io::stdin().is_terminal() {
        Cli::command().render_help().to_string().lines().for_each(console::note);
        return Err(Error("no spec is given".into()));
    }
    if let Some(word) = args.specs.first().filter(|first| !first.exists()).and_then(|first| first.to_str())
        && let Some(command) = nearest(word, Cli::command().get_subcommands().map(clap::Command::get_name))
    {
        return Err(Error(format!(
            "there is no file {}; did you mean `render {command}`, with the command first?",
            quoted(word)
        )));
    }
    let Some(destination) = args.destination()? else {
        return render::print(run, &args.specs, args.output.into());
    };
    let rendered = match render::for_destination(run, &args.specs, &destination)? {
        Ok(rendered) => rendered,
        Err(refusal) => return Ok(refusal),
    };
    if args.check {
        let _lock = write::Lock::for_reading(&destination);
        return rendered.compare(run, args.force);
    }
    let lock = write::Lock::for_writing(&destination)?;
    let (changes, answer) = rendered.changes(run, args.force)?;
    write::apply(&lock, &destination, &changes).map(|()| answer)
}

fn check(mut disk: Disk, sources: &Arc<Sources>, args: &CheckArgs) -> Result<Answer, Error> {
    let mut paths = args.paths.clone();
    // Before the first commit, every finding is new.
    let root = disk.git_root(&paths[0]).filter(|root| args.hook && git::has_commit(root));
    if let Some(root) = &root {
        // A hook is not told of these, nor of a moved file's old path, and a build may still list them.
        paths.extend(git::deleted(root)?.iter().map(|path| <dyn Files>::shown(&disk, path)));
    }
    let name = args.from.as_deref().or(root.map(|_| "HEAD"));
    let revision = name.map(|name| Revision::beside(&mut disk, name, &paths[0])).transpose()?;
    let since = revision.as_ref().map(|revision| revision as &dyn Files);
    let scope = check::Scope {
        paths: &paths,
        reading: if args.changed || args.hook { Paths::Changed } else { Paths::Everything },
        together: args.together,
        since,
    };
    if args.fix || args.diff {
        return fix::run(&disk, sources, args, scope);
    }
    check::run(
        &start(&disk, sources, args.options()),
        scope,
        args.format(console::has_color(&std::io::stdout())),
    )
}

fn diff(mut disk: Disk, sources: &Arc<Sources>, args: &DiffArgs) -> Result<Answer, Error> {
    let new: &Path = args.second.as_ref().unwrap_or(&args.first);
    let revision = args.from.as_ref().map(|name| Revision::beside(&mut disk, name, new)).transpose()?;
    let sides = match &revision {
        Some(revision) => Sides::Since { revision, path: new },
        None => Sides::Paths { old: &args.first, new },
    };
    diff::command::run(&start(&disk, sources, args.options()), sides, args.method(), args.format())
}
