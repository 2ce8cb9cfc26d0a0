//! Scenarios: what the model says, and what must be true afterwards.
//!
//! Most scenario packs are a list of [`Scenario`]s. One that reads its scenarios when it is loaded
//! implements [`ScenarioPack`] instead. The hidden items connect either kind to the WIT.

use std::marker::PhantomData;
use std::thread::LocalKey;

use crate::model::{
    self, File, McpTool, Outcome, Pack, Permission, Portable, Reply, Request, Source, Thread,
    UserStep, When,
};
use crate::{Checks, Result, from_json, to_json};

type Respond = Box<dyn Fn(&Request) -> Result<Reply>>;
type Check = Box<dyn Fn(&Outcome, &mut Checks)>;

/// One scenario of a scenario pack. Register a function that returns them with
/// [`scenarios!`](crate::scenarios).
pub struct Scenario {
    /// The name and set-up, including members for which there is no method.
    pub about: model::Scenario,
    respond: Respond,
    checks: Vec<Check>,
}

impl Scenario {
    /// A scenario in which `respond` plays the model. Nothing carries over between requests, so
    /// it must tell from [`Request::turn`] how far the conversation has come.
    pub fn new(name: &str, respond: impl Fn(&Request) -> Result<Reply> + 'static) -> Self {
        let about = model::Scenario {
            name: name.into(),
            ..Default::default()
        };
        Self {
            about,
            respond: Box::new(respond),
            checks: Vec::new(),
        }
    }

    /// Gives the category and the sentence that lists and reports show.
    pub fn describe(mut self, category: &str, description: &str) -> Self {
        self.about.category = category.into();
        self.about.description = description.into();
        self
    }

    /// Names a line of the parity document that this scenario backs.
    pub fn backs(mut self, reference: &str) -> Self {
        self.about.parity_refs.push(reference.into());
        self
    }

    /// Also answers requests that name no scenario, if a prompt contains this text.
    pub fn when_prompt_contains(mut self, text: &str) -> Self {
        let when = self.about.when.get_or_insert_with(When::default);
        when.prompt_contains = Some(text.into());
        self
    }

    /// Fills in [`Request::system`] and [`Request::history`].
    pub fn with_history(mut self) -> Self {
        self.about.history = true;
        self
    }

    /// Answers requests for embeddings, with [`Reply::embeddings`], and no other request.
    pub fn for_embeddings(mut self) -> Self {
        self.about.embeddings = true;
        self
    }

    /// Skips agents whose profile lacks this capability.
    pub fn needs(mut self, capability: &str) -> Self {
        self.about.needs.push(capability.into());
        self
    }

    /// Starts the agent in this permission mode, instead of the read-only one.
    pub fn permission(mut self, permission: Permission) -> Self {
        self.about.setup.permission = permission;
        self
    }

    /// Puts a file in the workspace.
    pub fn file(mut self, path: &str, file: impl Into<File>) -> Self {
        self.about.setup.files.insert(path.into(), file.into());
        self
    }

    /// Restricts the agent to these tools.
    pub fn only_tools(mut self, names: &[&str]) -> Self {
        self.about.setup.only_tools = names.iter().map(|&name| name.into()).collect();
        self
    }

    /// Gives the agent this text as its standard input.
    pub fn stdin(mut self, text: &str) -> Self {
        self.about.setup.stdin = text.into();
        self
    }

    /// Adds a step of the user's, and so has the agent driven live. See [`Request::step`].
    pub fn step(mut self, step: UserStep) -> Self {
        self.about.steps.push(step);
        self
    }

    /// Has the host play this tool of an MCP server.
    pub fn mcp_tool(mut self, server: &str, name: &str, tool: McpTool) -> Self {
        let tools = self.about.setup.mcp.entry(server.into()).or_default();
        tools.insert(name.into(), tool);
        self
    }

    /// Skips agents whose profile does not have this optional tool.
    pub fn uses(mut self, tool: Portable) -> Self {
        self.about.uses.push(tool);
        self
    }

    /// Also answers the requests of this conversation. See [`Request::thread`].
    pub fn answers(mut self, thread: Thread) -> Self {
        self.about.threads.push(thread);
        self
    }

    /// Fills in [`Outcome::sent`] and [`Outcome::events`].
    pub fn inspect(mut self) -> Self {
        self.about.setup.inspect = true;
        self
    }

    /// Adds a check of the finished run. Checks run in the order in which they were added.
    pub fn check(mut self, check: impl Fn(&Outcome, &mut Checks) + 'static) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Fails a run that adds, edits or removes a file which the checks so far do not name; see
    /// [`Checks::rest_unchanged`]. It also puts `bystander.txt` in the workspace, so that even a
    /// scenario without files of its own notices an agent that deletes some.
    pub fn forbid_other_changes(self) -> Self {
        self.file("bystander.txt", "No tool call is about this file.\n")
            .check(|run, checks| checks.rest_unchanged(run))
    }

    /// Plays one turn, as the host would.
    pub fn respond(&self, request: &Request) -> Result<Reply> {
        (self.respond)(request)
    }

    /// Runs every check, as the host would.
    pub fn judge(&self, outcome: &Outcome, checks: &mut Checks) {
        for check in &self.checks {
            check(outcome, checks);
        }
    }
}

/// A scenario pack whose scenarios are not known until it is loaded, such as an interpreter.
/// Register it with [`scenario_pack!`](crate::scenario_pack).
pub trait ScenarioPack {
    /// Lists the scenarios that `source` defines.
    fn describe(source: &Source) -> Result<Pack>;

    /// Plays one turn of the scenario that the request names.
    fn respond(request: &Request) -> Result<Reply>;

    /// Judges a finished run. An error means that there is no verdict, which fails the case.
    fn check(outcome: &Outcome, checks: &mut Checks) -> Result<()>;
}

/// A fixed list of scenarios, which [`scenarios!`](crate::scenarios) implements.
#[doc(hidden)]
pub trait List {
    /// The list is made once for each instance, which the host may invoke many times.
    fn kept() -> &'static LocalKey<Vec<Scenario>>;

    /// Does `work` with the scenario that has this name.
    fn with<T>(name: &str, work: impl FnOnce(&Scenario) -> T) -> Result<T> {
        Self::kept().with(
            |all| match all.iter().find(|scenario| scenario.about.name == name) {
                Some(scenario) => Ok(work(scenario)),
                None => Err(format!("this pack has no scenario {name:?}")),
            },
        )
    }
}

impl<L: List> ScenarioPack for L {
    fn describe(_: &Source) -> Result<Pack> {
        let about = |scenario: &Scenario| scenario.about.clone();
        let scenarios = L::kept().with(|all| all.iter().map(about).collect());
        Ok(Pack { scenarios })
    }

    fn respond(request: &Request) -> Result<Reply> {
        L::with(&request.scenario, |scenario| scenario.respond(request))?
    }

    fn check(outcome: &Outcome, checks: &mut Checks) -> Result<()> {
        L::with(&outcome.scenario, |scenario| {
            scenario.judge(outcome, checks)
        })
    }
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/scenario.wit",
        pub_export_macro: true,
        export_macro_name: "export_scenario",
    });
}

/// Turns the JSON text of the WIT's functions into the values of a [`ScenarioPack`], and back.
#[doc(hidden)]
pub struct Export<P>(PhantomData<P>);

impl<P: ScenarioPack> bindings::exports::parity::scenario::pack::Guest for Export<P> {
    fn describe(source: String) -> Result<String> {
        let source = from_json(&source)?;
        to_json(&P::describe(&source)?)
    }

    fn respond(request: String, audio: Vec<u8>) -> Result<String> {
        let mut request: Request = from_json(&request)?;
        request.audio = audio;
        to_json(&P::respond(&request)?)
    }

    fn check(outcome: String) -> Result<String> {
        let outcome = from_json(&outcome)?;
        let mut checks = Checks::new("/workspace");
        P::check(&outcome, &mut checks)?;
        to_json(&checks.into_failures())
    }
}

/// Makes the crate a scenario pack of the scenarios that a function returns, as an array or a `Vec`.
#[macro_export]
macro_rules! scenarios {
    ($list:path) => {
        #[doc(hidden)]
        pub struct ParityScenarios;
        impl $crate::scenario::List for ParityScenarios {
            fn kept() -> &'static ::std::thread::LocalKey<Vec<$crate::Scenario>> {
                ::std::thread_local!(static KEPT: Vec<$crate::Scenario> = $list().into_iter().collect());
                &KEPT
            }
        }
        $crate::scenario_pack!(ParityScenarios);
    };
}

/// Makes the crate the scenario pack that a [`ScenarioPack`] implements.
#[macro_export]
macro_rules! scenario_pack {
    ($pack:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::scenario::Export<$pack>;
            $crate::scenario::bindings::export_scenario!(Exported with_types_in $crate::scenario::bindings);
        };
    };
}
