//! Agent profiles: how to launch an agent, what its tools are called, and how to read its output.

mod excuses;
mod names;
mod output;
mod template;
mod validate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::digest::sha256;
use crate::model::{Call, Conversation, Head, Permission, Portable, Scenario, Setup, Volatile};
use crate::text::{read_typed, suggestion};
use excuses::ExpectedFailure;
pub use names::check_names;
pub use output::Output;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/profiles");
static BUILT_IN: LazyLock<Vec<Arc<Profile>>> = LazyLock::new(|| {
    let parse = |file: &include_dir::File| {
        Profile::parse(file.path(), file.contents_utf8().unwrap_or_default())
    };
    FILES
        .files()
        .map(|file| Arc::new(parse(file).expect("built-in profiles are valid")))
        .collect()
});

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The file's name.
    #[serde(skip)]
    pub name: String,
    /// The file's folder, from which relative paths in `command` and `mounts` start.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Of the file's text.
    #[serde(skip)]
    pub sha256: String,
    #[serde(default)]
    pub description: String,
    /// The program, and any arguments that `--agent-bin` replaces along with it.
    pub command: Vec<String>,
    /// Programs that the agent runs, which are found on the user's PATH and put on its own.
    #[serde(default)]
    pub programs: Vec<String>,
    /// More paths to show, read-only, inside the seal.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    /// Folders in /tmp that the agent writes to whatever TMPDIR says. Sealed, they are part of the case's folder.
    #[serde(default)]
    pub scratch: Vec<PathBuf>,
    /// Lets `parity serve` recognise the agent: a part of its User-Agent header.
    pub user_agent: Option<String>,
    #[serde(default)]
    launch: Layer,
    permission: BTreeMap<Permission, Layer>,
    restrict: Option<Layer>,
    resume: Option<Layer>,
    prompt: Layer,
    #[serde(default)]
    tools: BTreeMap<Portable, Tool>,
    #[serde(default, rename = "side_request")]
    side_requests: Vec<SideRequest>,
    #[serde(default)]
    pub output: Output,
    #[serde(default)]
    pub recording: Recording,
    /// Capabilities that the agent does not have, each with the reason.
    #[serde(default)]
    lacks: BTreeMap<String, String>,
    #[serde(default, rename = "expected_failure")]
    expected_failures: Vec<ExpectedFailure>,
}

/// What `parity record` and `parity replay` must know of the agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// The user's variable that holds the real key.
    pub key_env: Option<String>,
    /// What the agent tries to reach, and does as well without.
    pub harmless_hosts: Vec<String>,
    pub volatile: Volatile,
}

/// What one aspect of a case adds to the launch.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// By path inside the case's folder: under `home/`, `workspace/` or `tmp/`.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    input: Value,
}

/// A request that is not part of the agent's main loop, such as one for a title.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SideRequest {
    body_contains: String,
    reply: String,
}

/// Where a case lives, as its templates see it.
#[derive(Default)]
pub struct Place {
    pub url: String,
    pub workspace: String,
    pub home: String,
    pub tmp: String,
}

impl Profile {
    pub fn built_in() -> &'static [Arc<Self>] {
        &BUILT_IN
    }

    /// The built-in agent that a request's User-Agent names.
    pub fn recognise(request: &Head) -> Option<&'static Arc<Self>> {
        let sent = request.header("user-agent")?;
        BUILT_IN.iter().find(|profile| {
            profile
                .user_agent
                .as_ref()
                .is_some_and(|part| sent.contains(part))
        })
    }

    /// A built-in's name, or a file.
    pub fn load(wanted: &str) -> Result<Arc<Self>> {
        let path = Path::new(wanted);
        if let Some(profile) = BUILT_IN.iter().find(|profile| profile.name == wanted) {
            return Ok(profile.clone());
        }
        let names = BUILT_IN.iter().map(|profile| profile.name.as_str());
        let file = format!("{wanted}.toml");
        let hint = if Path::new(&file).is_file() {
            format!("; pass --agent {file}")
        } else {
            suggestion(wanted, names)
        };
        ensure!(
            path.is_file(),
            "{wanted:?} is neither a profile file nor a built-in agent{hint}"
        );
        Ok(Arc::new(Self::parse(path, &read_typed(path)?)?))
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let parse = || {
            let name = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into();
            let folder = path.parent().unwrap_or(path).into();
            let profile = Self {
                name,
                folder,
                sha256: sha256(text),
                ..toml::from_str(text)?
            };
            profile.validate().map(|()| profile)
        };
        parse().with_context(|| format!("agent profile {}", path.display()))
    }

    /// Why the agent cannot run this scenario, if it cannot.
    pub fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        let Scenario { setup, needs, .. } = scenario;
        let lacked = |need: &str| {
            self.lacks
                .get(need)
                .map(|reason| format!("{} lacks {need}: {reason}", self.name))
        };
        let implied = [
            (!setup.stdin.is_empty(), "stdin"),
            (!setup.only_tools.is_empty(), "restrict"),
            (!setup.resume.is_empty(), "resume"),
        ];
        let implied = implied
            .into_iter()
            .filter_map(|(needed, need)| needed.then_some(need));
        needs
            .iter()
            .map(String::as_str)
            .chain([setup.permission.name()])
            .chain(implied)
            .find_map(lacked)
    }

    /// The arguments, environment and files of one case.
    pub fn launch(&self, scenario: &Scenario, prompt: &str, place: &Place) -> Result<Layer> {
        let setup = &scenario.setup;
        let section = |layer: Option<&Layer>, name: &str, capability: &str| {
            layer.cloned().ok_or_else(|| {
                anyhow!(
                    "the profile {} has no [{name}], which {} needs; add it, or add `{capability}` to [lacks]",
                    self.name,
                    scenario.name
                )
            })
        };
        let mode = setup.permission.name();
        let mut layers = vec![
            self.launch.clone(),
            section(
                self.permission.get(&setup.permission),
                &format!("permission.{mode}"),
                mode,
            )?,
        ];
        if !setup.only_tools.is_empty() {
            layers.push(section(self.restrict.as_ref(), "restrict", "restrict")?);
        }
        if !setup.resume.is_empty() {
            layers.push(section(self.resume.as_ref(), "resume", "resume")?);
        }
        layers.push(self.prompt.clone());

        let values = self.values(setup, prompt, place);
        let render = |text: &String| {
            template::render(text, &values).with_context(|| format!("agent profile {}", self.name))
        };
        let mut launch = Layer::default();
        for Layer { args, env, files } in layers {
            for arg in &args {
                launch.args.push(render(arg)?);
            }
            for (name, value) in env {
                launch.env.insert(name, render(&value)?);
            }
            for (path, text) in files {
                launch.files.insert(path, render(&text)?);
            }
        }
        Ok(launch)
    }

    /// What the templates of a [`Layer`] can use.
    fn values(&self, setup: &Setup, prompt: &str, place: &Place) -> Value {
        let portable = |name: &str| Portable::ALL.into_iter().find(|tool| tool.name() == name);
        let own = |name: &str| {
            portable(name)
                .and_then(|tool| self.tool_name(tool))
                .unwrap_or(name)
                .to_owned()
        };
        let tools: Vec<_> = setup.only_tools.iter().map(|name| own(name)).collect();
        let resume: Vec<_> = setup
            .resume
            .iter()
            .map(|m| json!({ "role": m.role, "text": m.text() }))
            .collect();
        let Place {
            url,
            workspace,
            home,
            tmp,
        } = place;
        json!({
            "url": url, "workspace": workspace, "home": home, "tmp": tmp,
            "prompt": prompt, "permission": setup.permission.name(), "tools": tools, "resume": resume,
        })
    }

    /// What the agent calls a portable tool.
    pub fn tool_name(&self, tool: Portable) -> Option<&str> {
        self.tools.get(&tool).map(|tool| tool.name.as_str())
    }

    /// A portable call in the agent's own words.
    pub fn translate(&self, tool: Portable, input: &Value) -> Result<Call> {
        let (profile, portable) = (&self.name, tool.name());
        let own = self
            .tools
            .get(&tool)
            .ok_or_else(|| anyhow!("the profile {profile} has no [tools.{portable}]"))?;
        let input = template::render_within(&own.input, input)
            .with_context(|| format!("[tools.{portable}] of {profile}"))?;
        Ok(Call::named(&own.name, input))
    }

    /// The reply to a side request. A request that offers tools is never one.
    pub fn side_reply(&self, conversation: &Conversation, body: &[u8]) -> Option<&str> {
        let matches = |side: &&SideRequest| {
            memchr::memmem::find(body, side.body_contains.as_bytes()).is_some()
        };
        self.side_requests
            .iter()
            .filter(|_| conversation.tools.is_empty())
            .find(matches)
            .map(|side| side.reply.as_str())
    }
}
