//! The compiled components that are part of the binary. `make components` rebuilds them.

use include_dir::{Dir, include_dir};

use crate::components::sandbox::{Component, Limits, World};
use crate::model::Route;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/builtin");
const ROUTES: &str = include_str!("../../builtin/routes.json");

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

/// A built-in provider's routes. They are indexed so that a request compiles only the provider that serves it.
pub fn routes(provider: &str) -> Vec<Route> {
    let index: Vec<(String, Route)> =
        serde_json::from_str(ROUTES).expect("a test holds the index to the providers");
    index
        .into_iter()
        .filter(|(name, _)| name == provider)
        .map(|(_, route)| route)
        .collect()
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
    async fn the_index_has_the_routes_that_the_providers_claim() {
        let mut lines = Vec::new();
        for provider in all(World::Provider, Limits::default()) {
            let Description { routes, .. } =
                serde_json::from_str(&provider.describe().await.unwrap()).unwrap();
            lines.extend(
                routes
                    .iter()
                    .map(|route| serde_json::to_string(&(&provider.label, route)).unwrap()),
            );
        }
        let claimed = format!("[\n{}\n]\n", lines.join(",\n"));
        if ROUTES != claimed {
            let (_, fresh) = tempfile::NamedTempFile::new().unwrap().keep().unwrap();
            std::fs::write(&fresh, claimed).unwrap();
            panic!(
                "the routes have changed; run: cp {} host/builtin/routes.json",
                fresh.display()
            );
        }
    }
}
