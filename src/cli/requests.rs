//! Turns the arguments into what the commands take.

use std::path::Path;

use super::args::{
    CheckArgs, CheckFormat, DiffArgs, DiffFormat, ExplainFormat, ExposeArgs, ManifestArgs, ManifestFormat,
    RenderArgs, ReportArgs, ReportFormat, RuleArgs, TraceArgs, TraceFormat, ValueArgs,
};
use crate::commands::diff::Method;
use crate::commands::{check, diff, explain, expose, report, trace};
use crate::kube::ClusterFlags;
use crate::project::generated::Destination;
use crate::project::output::Format;
use crate::project::policy::Policy;
use crate::project::{Error, Options};
use crate::text::Sources;
use crate::text::files::STDIN;

impl RuleArgs {
    pub fn options(&self) -> Options {
        let cluster = ClusterFlags {
            version: self.kube_version,
            node_ports: self.node_port_range.clone(),
            service_cidrs: self.service_cidr.clone(),
        };
        let policy = Policy { ignore: self.ignore.clone(), deny: self.deny.clone() };
        Options { cluster, policy, ..Options::default() }
    }

    fn with_specs(&self, environment: &Option<String>, values: &ValueArgs) -> Options {
        Options {
            environment: environment.clone(),
            values: values.values.clone(),
            set: values.set.clone(),
            ..self.options()
        }
    }
}

impl ManifestArgs {
    pub fn over(&self, options: Options) -> Options {
        Options { platform: self.platform, verbose: self.verbose, no_helm: self.no_helm, ..options }
    }
}

impl From<ExplainFormat> for explain::Format {
    fn from(format: ExplainFormat) -> Self {
        match format {
            ExplainFormat::Human => Self::Human,
            ExplainFormat::Markdown => Self::Markdown,
        }
    }
}

impl From<ManifestFormat> for Format {
    fn from(format: ManifestFormat) -> Self {
        match format {
            ManifestFormat::Yaml => Format::Yaml,
            ManifestFormat::Json => Format::Json,
        }
    }
}

impl RenderArgs {
    pub fn options(&self) -> Options {
        Options {
            against: self.against.clone(),
            only: self.only.clone(),
            ..self.rules.with_specs(&self.env, &self.values)
        }
    }

    /// `None` for standard output.
    pub fn destination(&self) -> Result<Option<Destination>, Error> {
        match (&self.write, &self.kustomize) {
            (Some(file), _) if file != Path::new(STDIN) => {
                Ok(Some(Destination::File(file.clone(), self.output.into())))
            }
            (_, Some(_)) if self.output == ManifestFormat::Json => {
                Err(Error("a kustomize tree is YAML; remove `-o json`".into()))
            }
            (_, folder) => Ok(folder.clone().map(Destination::Tree)),
        }
    }
}

impl CheckArgs {
    pub fn options(&self) -> Options {
        Options {
            against: self.against.clone(),
            denies_new: self.hook,
            shows_old: self.from.is_none(),
            ..self.manifests.over(self.rules.with_specs(&self.env, &self.values))
        }
    }

    pub fn format(&self, color: bool) -> check::Format {
        match self.output {
            CheckFormat::Human => check::Format::Human { color },
            CheckFormat::Json => check::Format::Json,
            CheckFormat::Sarif => check::Format::Sarif,
            CheckFormat::Github => check::Format::Github,
        }
    }
}

impl DiffArgs {
    pub fn options(&self) -> Options {
        Options {
            old_environment: self.old_env.clone(),
            ..self.manifests.over(self.rules.with_specs(&self.env, &self.values))
        }
    }

    pub fn method(&self) -> Method {
        if self.server_side { Method::ServerSide } else { Method::ClientSide }
    }

    pub fn format(&self) -> diff::command::Format {
        match self.output {
            DiffFormat::Human => diff::command::Format::Human,
            DiffFormat::Json => diff::command::Format::Json,
            DiffFormat::Markdown => diff::command::Format::Markdown,
        }
    }
}

impl ReportArgs {
    pub fn options(&self) -> Options {
        self.manifests.over(self.rules.with_specs(&self.env, &self.values))
    }

    pub fn format(&self, width: usize) -> report::command::Format {
        match self.output {
            ReportFormat::Table => report::command::Format::Table { width },
            ReportFormat::Json => report::command::Format::Json,
            ReportFormat::Markdown => report::command::Format::Markdown,
            ReportFormat::Html => report::command::Format::Html,
        }
    }
}

impl TraceArgs {
    pub fn options(&self) -> Options {
        self.manifests.over(self.rules.with_specs(&self.env, &self.values))
    }

    pub fn question(&self, color: bool) -> trace::Question<'_> {
        let mut call = self.call.clone();
        call.method.clone_from(&self.method);
        self.header.iter().for_each(|(name, value)| call.add_header(name, value));
        trace::Question {
            call,
            paths: &self.paths,
            via: self.via.as_deref(),
            client: self.client.as_deref(),
            cluster: self.cluster.as_deref(),
            format: match self.output {
                TraceFormat::Human => trace::Format::Human { color },
                TraceFormat::Json => trace::Format::Json,
            },
        }
    }
}

impl ExposeArgs {
    pub fn request(&self, sources: &Sources) -> expose::command::Request<'_> {
        let flags = [
            ("port", &self.port),
            ("target-port", &self.target_port),
            ("protocol", &self.protocol),
            ("name", &self.name),
            ("type", &self.service_type),
            ("selector", &self.selector),
            ("labels", &self.labels),
            ("external-ip", &self.external_ip),
            ("load-balancer-ip", &self.load_balancer_ip),
            ("session-affinity", &self.session_affinity),
            ("cluster-ip", &self.cluster_ip),
            ("overrides", &self.overrides),
            ("override-type", &self.override_type),
            ("namespace", &self.namespace),
        ];
        let given = flags.into_iter().filter_map(|(name, value)| Some((name, value.clone()?)));
        expose::command::Request {
            paths: &self.filename,
            object: self.object.join("/"),
            flags: expose::Flags::new(given, sources),
            format: if self.spec { None } else { Some(self.output.into()) },
        }
    }
}
