//! What an agent's profile has, and so what a script for it may use.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::agents::profile::Profile;
use crate::model::{Call, Permission, Portable, Scenario, UserStep};

/// The modes, from the one that allows most.
const PERMISSIONS: [Permission; 3] = [
    Permission::DangerFullAccess,
    Permission::WorkspaceWrite,
    Permission::ReadOnly,
];
/// Each tool that scripts use, and the least mode in which an agent runs it.
const TOOLS: [(Portable, Permission); 5] = [
    (Portable::Shell, Permission::DangerFullAccess),
    (Portable::Read, Permission::ReadOnly),
    (Portable::Write, Permission::WorkspaceWrite),
    (Portable::Edit, Permission::WorkspaceWrite),
    (Portable::Search, Permission::ReadOnly),
];

pub struct Abilities {
    /// The mode that allows most, of those that the agent has.
    pub permission: Permission,
    /// Each tool that the agent runs in that mode, as a call in its own words.
    pub tools: BTreeMap<Portable, Call>,
    /// Whether it can be driven through steps in that mode.
    pub is_live: bool,
    /// Whether it can be driven so that it asks before a command.
    pub asks: bool,
}

impl Abilities {
    pub fn of(profile: &Profile) -> Result<Self> {
        let can_run = |permission, tool: Option<Portable>, is_live: bool| {
            let mut scenario = Scenario::default();
            scenario.setup.permission = permission;
            scenario.uses.extend(tool);
            scenario.steps.extend(is_live.then(UserStep::default));
            profile.cannot_run(&scenario).is_none()
        };
        let mut modes = PERMISSIONS.into_iter();
        let permission = modes
            .find(|&mode| can_run(mode, None, false))
            .with_context(|| format!("the profile {} lacks every permission mode", profile.name))?;

        let mut tools = BTreeMap::new();
        for (tool, least_mode) in TOOLS {
            if permission >= least_mode && can_run(permission, Some(tool), false) {
                tools.insert(tool, profile.translate(tool, &placeholders(tool))?);
            }
        }
        Ok(Self {
            permission,
            tools,
            is_live: can_run(permission, None, true),
            asks: can_run(Permission::Ask, Some(Portable::Shell), true),
        })
    }

    pub fn has(&self, tool: Portable) -> bool {
        self.tools.contains_key(&tool)
    }

    /// Whether it has the tool, and the tool takes named arguments and not free text.
    pub fn has_arguments_for(&self, tool: Portable) -> bool {
        let members = self
            .tools
            .get(&tool)
            .and_then(|call| call.input.as_object());
        members.is_some_and(|members| !members.is_empty())
    }

    /// The member of the tool's input that is the path, unless the path is only a part of one, as in a patch.
    pub fn path_argument(&self, tool: Portable) -> Option<&str> {
        let mut members = self.tools.get(&tool)?.input.as_object()?.iter();
        let is_path = |value: &Value| {
            let text = value.as_str().unwrap_or_default();
            text == placeholder("path") || text.ends_with(&format!("/{}", placeholder("path")))
        };
        let (name, _) = members.find(|(_, value)| is_path(value))?;
        Some(name)
    }
}

/// What stands for the value of a portable argument in [`Abilities::tools`].
pub fn placeholder(argument: &str) -> String {
    format!("PLACEHOLDER-{argument}")
}

fn placeholders(tool: Portable) -> Value {
    let mut input = Map::new();
    for &name in tool.arguments() {
        input.insert(name.into(), placeholder(name).into());
    }
    input.into()
}
