//! Compiles a file, and works out from its exports and imports what it is.

use std::fmt;

use wasmtime::Store;
use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Lower,
    TypedFunc,
};

use super::Fault;
use super::engine::LINKER;
use super::store::State;
use crate::text::excerpt;

/// The major version of the interfaces in `wit/`.
const MAJOR: u64 = 1;
/// The WASI packages that are linked. Sockets are among them because language runtimes import
/// them unasked; every use of one is refused.
const LINKED: [&str; 6] = [
    "wasi:cli",
    "wasi:clocks",
    "wasi:filesystem",
    "wasi:io",
    "wasi:random",
    "wasi:sockets",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    Scenario,
    Provider,
    Redactor,
}

impl World {
    const ALL: [Self; 3] = [Self::Scenario, Self::Provider, Self::Redactor];

    fn interface(self) -> &'static str {
        match self {
            Self::Scenario => "parity:scenario/pack",
            Self::Provider => "parity:provider/wire",
            Self::Redactor => "parity:redactor/rules",
        }
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scenario => "scenario",
            Self::Provider => "provider",
            Self::Redactor => "redactor",
        })
    }
}

pub struct Compiled {
    pub world: World,
    pub imports: Vec<String>,
    pub(super) pre: InstancePre<State>,
    interface: ComponentExportIndex,
}

/// Every function of every world returns a `result` whose error is a string.
type Export<P, R> = TypedFunc<P, (Result<R, String>,)>;

impl Compiled {
    pub(super) fn export<P: ComponentNamedList + Lower, R: Lift>(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        function: &str,
    ) -> Result<Export<P, R>, Fault> {
        let index = self
            .pre
            .component()
            .get_export_index(Some(&self.interface), function);
        index
            .and_then(|index| instance.get_typed_func(store, index).ok())
            .ok_or_else(|| {
                Fault::Unusable(format!(
                    "its `{function}` is missing or unlike the one in wit/{}.wit",
                    self.world
                ))
            })
    }
}

pub fn compile(bytes: &[u8]) -> Result<Compiled, String> {
    match bytes {
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            return Err(
                "it is a core WebAssembly module, not a component; build it for wasm32-wasip2, \
                        or wrap it with `wasm-tools component new`"
                    .into(),
            );
        }
        [0, b'a', b's', b'm', ..] => {}
        [] => return Err("the file is empty; it may be only half copied".into()),
        _ => {
            return Err(
                "it is not a WebAssembly file; `parity new` shows how to build a component".into(),
            );
        }
    }
    let engine = LINKER.engine();
    let component = Component::from_binary(engine, bytes).map_err(|error| {
        format!(
            "it is not a valid component, or is only half copied: {}",
            excerpt(&error.root_cause().to_string(), 300)
        )
    })?;
    let shape = component.component_type();
    let exports: Vec<&str> = shape.exports(engine).map(|(name, _)| name).collect();
    let imports: Vec<String> = shape
        .imports(engine)
        .map(|(name, _)| name.to_owned())
        .collect();

    let (world, export) = identify(&exports)?;
    if let Some(import) = imports
        .iter()
        .find(|import| !LINKED.iter().any(|ok| import.split('/').next() == Some(ok)))
    {
        return Err(match import.starts_with("parity:") {
            true => format!("it imports {import}, which is newer than this parity; upgrade parity"),
            false => format!(
                "forbidden import: {import}; a component may import only {}, so build it without that",
                LINKED.join(", ")
            ),
        });
    }
    let pre = LINKER.instantiate_pre(&component).map_err(|error| {
        format!(
            "it imports a part of WASI that is not in 0.2: {}",
            excerpt(&format!("{error:#}"), 300)
        )
    })?;
    let interface = component
        .get_export_index(None, export)
        .expect("the name is one of its exports");
    Ok(Compiled {
        world,
        imports,
        pre,
        interface,
    })
}

fn identify<'a>(exports: &[&'a str]) -> Result<(World, &'a str), String> {
    for (world, &export) in World::ALL
        .into_iter()
        .flat_map(|world| exports.iter().map(move |name| (world, name)))
    {
        let (name, version) = export.split_once('@').unwrap_or((export, ""));
        if name == world.interface() {
            return match version
                .split('.')
                .next()
                .and_then(|major| major.parse().ok())
            {
                Some(MAJOR) => Ok((world, export)),
                Some(major) if major > MAJOR => Err(format!(
                    "it exports {export}, which is newer than this parity's {MAJOR}.x; upgrade parity"
                )),
                _ => Err(format!(
                    "it exports {export}, but parity speaks {MAJOR}.x; rebuild it against wit/"
                )),
            };
        }
    }
    let known = World::ALL.map(World::interface).join(", ");
    Err(format!(
        "it is not a parity component: it exports [{}], and none of {known}",
        excerpt(&exports.join(", "), 300)
    ))
}
