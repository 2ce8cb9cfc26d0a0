//! Scenarios: what the model says, and what must be true afterwards.

use std::marker::PhantomData;
use std::thread::LocalKey;

use crate::model::{self, File, Outcome, Pack, Permission, Reply, Request, Source, When};
use crate::{Checks, Result, from_json, to_json};

type Respond = Box<dyn Fn(&Request) -> Result<Reply>>;
type Check = Box<dyn Fn(&Outcome, &mut Checks)>;

/// One scenario of a pack. Register a function that returns them with [`scenarios!`](crate::scenarios).
pub struct Scenario {
    /// The name and set-up, including members for which there is no method.
    pub about: model::Scenario,
    respond: Respond,
    checks: Vec<Check>,
}

impl Scenario {
    /// `respond` sees only the conversation: derive the turn from [`Request::turn`].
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
        self.about
            .when
            .get_or_insert_with(When::default)
            .prompt_contains = Some(text.into());
        self
    }

    /// Fills in [`Request::system`] and [`Request::history`].
    pub fn with_history(mut self) -> Self {
        self.about.history = true;
        self
    }

    /// Skips agents whose profile lacks this capability.
    pub fn needs(mut self, capability: &str) -> Self {
        self.about.needs.push(capability.into());
        self
    }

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

    pub fn stdin(mut self, text: &str) -> Self {
        self.about.setup.stdin = text.into();
        self
    }

    /// Adds a check of the finished run.
    pub fn check(mut self, check: impl Fn(&Outcome, &mut Checks) + 'static) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Plays one turn, as the host would.
    pub fn respond(&self, request: &Request) -> Result<Reply> {
        (self.respond)(request)
    }

    /// Runs every check, as the host would.
    pub fn judge(&self, outcome: &Outcome, checks: &mut Checks) {
        self.checks.iter().for_each(|check| check(outcome, checks));
    }
}

/// A pack whose scenarios are not known until it is loaded, such as an interpreter.
/// Register it with [`scenario_pack!`](crate::scenario_pack).
pub trait ScenarioPack {
    fn describe(source: &Source) -> Result<Pack>;
    fn respond(request: &Request) -> Result<Reply>;
    fn check(outcome: &Outcome, checks: &mut Checks) -> Result<()>;
}

#[doc(hidden)]
pub trait List {
    /// The list is made once for each instance, which the host may call many times.
    fn kept() -> &'static LocalKey<Vec<Scenario>>;

    fn with<T>(name: &str, work: impl FnOnce(&Scenario) -> T) -> Result<T> {
        let done = Self::kept().with(|all| {
            all.iter()
                .find(|scenario| scenario.about.name == name)
                .map(work)
        });
        done.ok_or_else(|| format!("this pack has no scenario {name:?}"))
    }
}

impl<L: List> ScenarioPack for L {
    fn describe(_: &Source) -> Result<Pack> {
        Ok(Pack {
            scenarios: L::kept()
                .with(|all| all.iter().map(|scenario| scenario.about.clone()).collect()),
        })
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

#[doc(hidden)]
pub struct Export<P>(PhantomData<P>);

impl<P: ScenarioPack> bindings::exports::parity::scenario::pack::Guest for Export<P> {
    fn describe(source: String) -> Result<String> {
        to_json(&P::describe(&from_json(&source)?)?)
    }

    fn respond(request: String, audio: Vec<u8>) -> Result<String> {
        to_json(&P::respond(&Request {
            audio,
            ..from_json(&request)?
        })?)
    }

    fn check(outcome: String) -> Result<String> {
        let mut checks = Checks::new("/workspace");
        P::check(&from_json(&outcome)?, &mut checks)?;
        to_json(&checks.into_failures())
    }
}

/// Makes the crate a pack of the scenarios that a function returns, as an array or a `Vec`.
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

/// Makes the crate the pack that a [`ScenarioPack`] implements.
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
