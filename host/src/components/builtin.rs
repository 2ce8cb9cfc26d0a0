//! The compiled components that are part of the binary. `make components` rebuilds them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use crate::components::sandbox::{Component, Limits, World};
use crate::model::{Route, Variables};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/builtin");
const ROUTES: &str = include_str!("../../builtin/routes.json");
const VARIABLES: &str = include_str!("../../builtin/variables.json");

/// The built-ins of a world, in name order. None is compiled until it is called.
pub fn all(world: World, limits: Limits) -> Vec<Component> {
    let files = FILES
        .get_dir(format!("{world}s"))
        .into_iter()
        .flat_map(Dir::files);
    let named =
        files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents())));
    named
        .map(|(name, bytes)| Component::built_in(name, bytes, world, limits))
        .collect()
}

/// The WebAssembly of every built-in.
pub fn binaries() -> Vec<&'static [u8]> {
    let files = FILES.dirs().flat_map(Dir::files);
    files.map(|file| file.contents()).collect()
}

/// A built-in provider's routes. They are indexed so that a request compiles only the provider that serves it.
pub fn routes(provider: &str) -> &'static [Route] {
    static INDEX: LazyLock<BTreeMap<String, Vec<Route>>> = LazyLock::new(|| {
        let listed: Vec<(String, Route)> =
            serde_json::from_str(ROUTES).expect("a test holds the index to the providers");
        let mut by_provider = BTreeMap::<String, Vec<Route>>::new();
        for (name, route) in listed {
            by_provider.entry(name).or_default().push(route);
        }
        by_provider
    });
    INDEX.get(provider).map_or(&[], Vec::as_slice)
}

/// The variables that each built-in provider declares. They are indexed so that setting them compiles nothing.
pub fn variables() -> impl Iterator<Item = &'static Variables> {
    variables_by_provider().values()
}

/// The same, by the providers' names.
pub fn variables_by_provider() -> &'static BTreeMap<String, Variables> {
    static INDEX: LazyLock<BTreeMap<String, Variables>> = LazyLock::new(|| {
        serde_json::from_str(VARIABLES).expect("a test holds the index to the providers")
    });
    &INDEX
}

/// The scenario component that interprets TOML scripts.
pub fn script_interpreter(limits: Limits) -> Component {
    let bytes = FILES
        .get_file("interpreters/script.wasm")
        .map(|file| file.contents());
    Component::built_in("script", bytes.unwrap_or_default(), World::Scenario, limits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Description;

    #[tokio::test]
    async fn the_indexes_have_what_the_providers_declare() {
        let mut routes = Vec::new();
        let mut variables = BTreeMap::new();
        for provider in all(World::Provider, Limits::default()) {
            let json = provider.describe().await.unwrap();
            let description: Description = serde_json::from_str(&json).unwrap();
            for route in &description.routes {
                routes.push(serde_json::to_string(&(&provider.label, route)).unwrap());
            }
            variables.insert(provider.label.clone(), description.variables);
        }

        let routes = format!("[\n{}\n]\n", routes.join(",\n"));
        assert_is_current("routes.json", ROUTES, &routes);
        let variables = serde_json::to_string_pretty(&variables).unwrap() + "\n";
        assert_is_current("variables.json", VARIABLES, &variables);
    }

    fn assert_is_current(file: &str, index: &str, declared: &str) {
        if index == declared {
            return;
        }
        let (_, fresh) = tempfile::NamedTempFile::new().unwrap().keep().unwrap();
        std::fs::write(&fresh, declared).unwrap();
        panic!(
            "the index is out of date; run: cp {} host/builtin/{file}",
            fresh.display()
        );
    }
}
