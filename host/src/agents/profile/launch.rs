//! Stacks a profile's layers into the arguments, environment and files of one case.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Layer, Profile, template};
use crate::model::{Portable, Scenario, Setup};

/// Where a case lives, as its templates see it.
#[derive(Default)]
pub struct Place {
    /// The mock's base URL.
    pub url: String,
    pub workspace: String,
    pub home: String,
    pub tmp: String,
    /// The path of the agent's program, which an adapter must be told.
    pub program: String,
}

impl Profile {
    /// The arguments, environment and files of one case.
    pub fn launch(&self, scenario: &Scenario, prompt: &str, place: &Place) -> Result<Layer> {
        let values = self.layer_values(&scenario.setup, prompt, place);
        let render = |text: &str| {
            template::render(text, &values).with_context(|| format!("agent profile {}", self.name))
        };

        let mut launch = Layer::default();
        for (index, layer) in self.layers_for(scenario)?.into_iter().enumerate() {
            // The arguments of the first layer make the agent answer one prompt and exit.
            let is_for_one_prompt = index == 0 && !scenario.steps.is_empty();
            for arg in layer.args.iter().filter(|_| !is_for_one_prompt) {
                launch.args.push(render(arg)?);
            }
            for (name, value) in &layer.env {
                launch.env.insert(name.clone(), render(value)?);
            }
            for (path, text) in &layer.files {
                launch.files.insert(path.clone(), render(text)?);
            }
        }
        Ok(launch)
    }

    /// The layers that a scenario needs, in the order in which they apply.
    pub(super) fn layers_for(&self, scenario: &Scenario) -> Result<Vec<&Layer>> {
        let setup = &scenario.setup;
        let missing = |section: &str, capability: &str| {
            format!(
                "the profile {} has no [{section}], which {} needs; add it, or add `{capability}` to [lacks]",
                self.name, scenario.name
            )
        };

        let mut layers = vec![&self.launch];

        let options = setup.options.iter();
        let options = options.filter_map(|name| self.options.get(name));
        if !scenario.steps.is_empty() {
            let live = self
                .live
                .as_ref()
                .with_context(|| missing("live", "live"))?;
            layers.push(&live.launch);
            layers.extend(live.permission.get(&setup.permission));
            layers.extend(options);
            return Ok(layers);
        }

        let mode = setup.permission.name();
        let layer = self.permission.get(&setup.permission);
        layers.push(layer.with_context(|| missing(&format!("permission.{mode}"), mode))?);

        if !setup.only_tools.is_empty() {
            let layer = self.restrict.as_ref();
            layers.push(layer.with_context(|| missing("restrict", "restrict"))?);
        }
        layers.extend(options);
        if !setup.resume.is_empty() {
            let layer = self.resume.as_ref();
            layers.push(layer.with_context(|| missing("resume", "resume"))?);
        }

        layers.push(&self.prompt);
        Ok(layers)
    }

    /// What the templates of a [`Layer`] can use.
    pub(super) fn layer_values(&self, setup: &Setup, prompt: &str, place: &Place) -> Value {
        let mut tools = Vec::new();
        for name in &setup.only_tools {
            let portable = Portable::every().find(|tool| tool.name() == name);
            let translated = portable.and_then(|tool| self.tool_name(tool));
            tools.push(translated.unwrap_or(name));
        }

        let mut resume = Vec::new();
        for message in &setup.resume {
            resume.push(json!({ "role": message.role, "text": message.text() }));
        }

        json!({
            "url": place.url,
            "workspace": place.workspace,
            "home": place.home,
            "tmp": place.tmp,
            "program": place.program,
            "prompt": prompt,
            "permission": setup.permission.name(),
            "tools": tools,
            "resume": resume,
        })
    }
}
