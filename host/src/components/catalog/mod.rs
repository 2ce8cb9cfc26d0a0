//! The scenarios and providers that are loaded: built-in, dropped into folders, and added.
//!
//! A `survey` finds the files, and the `loader` turns them into a [`Catalog`], in which requests look
//! things up. A server keeps a [`LiveCatalog`], which reloads. `pack` and `provider` run the components'
//! functions, with `document` reading and writing their JSON. `variables` checks what a provider wants in
//! its clients' environment, and `reserved` keeps the built-ins' names from added packs.

mod condition;
mod description;
mod document;
mod live;
mod loader;
mod lookup;
mod origin;
mod pack;
mod provider;
mod reserved;
mod survey;
mod variables;

pub use condition::Condition;
pub use live::LiveCatalog;
pub use loader::{Change, Loader};
pub use lookup::{Catalog, Routed};
pub use origin::{Added, Origin};
pub use pack::{Scenario, ScenarioPack, Wanted};
pub use provider::Provider;
pub use reserved::Reserved;
pub use survey::{MAX_COMPILED, Sources, has_extension, is_loadable, stem};
