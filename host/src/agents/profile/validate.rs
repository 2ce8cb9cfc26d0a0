//! Finds at load what would otherwise fail in the middle of a run, or never apply.

use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Layer, Place, Profile, template};
use crate::model::{Message, Role, Setup};

impl Profile {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            self.command.first().is_some_and(|it| !it.is_empty()),
            "`command` is empty; name the agent's program"
        );
        ensure!(
            self.user_agent.as_deref() != Some(""),
            "`user_agent` is empty, and would match every client"
        );
        for folder in &self.scratch {
            let inside = folder
                .strip_prefix("/tmp")
                .is_ok_and(|rest| rest.file_name() == Some(rest.as_os_str()));
            ensure!(
                inside,
                "`scratch` has {folder:?}; name a folder directly in /tmp"
            );
        }
        self.validate_layers()?;
        for (tool, own) in &self.tools {
            let values = tool
                .arguments()
                .iter()
                .map(|name| (*name, "sample"))
                .collect();
            let checked = template::check_within(&own.input, &values);
            checked.with_context(|| format!("[tools.{}]", tool.name()))?;
            let fits = !own.name.is_empty() && (own.input.is_object() || own.input.is_string());
            ensure!(
                fits,
                "[tools.{}] needs a `name`, and an `input` that is a table or a string",
                tool.name()
            );
        }
        for side in &self.side_requests {
            ensure!(
                !side.body_contains.is_empty(),
                "a [[side_request]] has an empty `body_contains`"
            );
        }
        for known in &self.expected_failures {
            known.validate()?;
        }
        self.output.validate()
    }

    fn validate_layers(&self) -> Result<()> {
        let resume = vec![Message::new(Role::User, "sample")];
        let setup = Setup {
            only_tools: vec!["sample".into()],
            resume,
            ..Setup::default()
        };
        let values = self.values(&setup, "sample", &Place::default());
        let modes = self
            .permission
            .iter()
            .map(|(mode, layer)| (format!("permission.{}", mode.name()), layer));
        let others = [
            ("launch", Some(&self.launch)),
            ("restrict", self.restrict.as_ref()),
            ("resume", self.resume.as_ref()),
            ("prompt", Some(&self.prompt)),
        ];
        for (section, layer) in others
            .into_iter()
            .filter_map(|(name, it)| Some((name.to_owned(), it?)))
            .chain(modes)
        {
            let Layer { args, env, files } = layer;
            for (key, texts) in [
                ("args", json!(args)),
                ("env", json!(env)),
                ("files", json!(files)),
            ] {
                template::check_within(&texts, &values)
                    .with_context(|| format!("`{key}` of [{section}]"))?;
            }
            for name in env.keys() {
                ensure!(
                    !name.is_empty() && !name.contains('='),
                    "[{section}] has {name:?}, which is no variable name"
                );
            }
            for path in files.keys() {
                ensure!(
                    is_in_case(Path::new(path)),
                    "[{section}] has the file {path:?}; start its path with home/, workspace/ or tmp/, and use no `..`"
                );
            }
        }
        Ok(())
    }
}

fn is_in_case(path: &Path) -> bool {
    let under = |folder| path.starts_with(folder) && path != Path::new(folder);
    ["home", "workspace", "tmp"].into_iter().any(under)
        && path.components().all(|part| part != Component::ParentDir)
}
