//! Links a compiled component, and works out from its exports and imports what it is. A file that parity cannot use is
//! refused here, with a message that says what it is instead.

use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Linker,
    Lower, TypedFunc,
};
use wasmtime::{Engine, Store};

use super::fault::Fault;
use super::state::State;
use super::system_memory;
use super::world::World;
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
/// How every WebAssembly file starts.
const WASM_MAGIC: &[u8] = b"\0asm";
/// How a core module starts. A component has another version after the magic.
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";
/// How much of the file's own names, or of the compiler's complaint, a message quotes.
const MAX_QUOTED_CHARS: usize = 300;

/// A component that is compiled and linked.
pub struct Compiled {
    pub world: World,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub linked: InstancePre<State>,
    interface: ComponentExportIndex,
}

/// Every function of every world returns a `result` whose error is a string.
type Function<P, R> = TypedFunc<P, (Result<R, String>,)>;

impl Compiled {
    pub fn runs_on(&self, engine: &Engine) -> bool {
        Engine::same(self.linked.engine(), engine)
    }

    /// Finds a function of the component's world in one of its instances.
    pub fn function<P: ComponentNamedList + Lower, R: Lift>(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        name: &str,
    ) -> Result<Function<P, R>, Fault> {
        let unusable = || {
            Fault::Unusable(format!(
                "its `{name}` is missing or unlike the one in wit/{}.wit",
                self.world
            ))
        };
        let component = self.linked.component();
        let index = component
            .get_export_index(Some(&self.interface), name)
            .ok_or_else(unusable)?;
        instance
            .get_typed_func(store, index)
            .map_err(|_| unusable())
    }
}

/// An error says what is wrong with the file.
pub fn link(linker: &Linker<State>, component: &Component) -> Result<Compiled, String> {
    let engine = linker.engine();
    let shape = component.component_type();
    let exports: Vec<&str> = shape.exports(engine).map(|(name, _)| name).collect();
    let exported = find_interface(&exports)?;
    let mut imports = Vec::new();
    for (name, _) in shape.imports(engine) {
        check_import(name)?;
        imports.push(name.to_owned());
    }

    let linked = linker.instantiate_pre(component).map_err(|error| {
        let cause = excerpt(&format!("{error:#}"), MAX_QUOTED_CHARS);
        format!("it imports a part of WASI that is not in 0.2: {cause}")
    })?;
    let interface = component
        .get_export_index(None, exported.name)
        .expect("the name is one of its exports");
    Ok(Compiled {
        world: exported.world,
        imports,
        exports: exports.iter().map(ToString::to_string).collect(),
        linked,
        interface,
    })
}

pub fn check_header(bytes: &[u8]) -> Result<(), &'static str> {
    if bytes.is_empty() {
        return Err("the file is empty; it may be only half copied");
    }
    if !bytes.starts_with(WASM_MAGIC) {
        return Err("it is not a WebAssembly file; `parity new` shows how to build a component");
    }
    if bytes.starts_with(CORE_MODULE_HEADER) {
        return Err(
            "it is a core WebAssembly module, not a component; build it for wasm32-wasip2, \
             or wrap it with `wasm-tools component new`",
        );
    }
    Ok(())
}

pub fn explain_compile_error(error: wasmtime::Error) -> String {
    if system_memory::was_refused(&error) {
        return Fault::SystemMemory.to_string();
    }
    let cause = excerpt(&error.root_cause().to_string(), MAX_QUOTED_CHARS);
    format!("it is not a valid component, or is only half copied: {cause}")
}

fn check_import(import: &str) -> Result<(), String> {
    let package = import.split('/').next().unwrap_or_default();
    if LINKED.contains(&package) {
        return Ok(());
    }
    if import.starts_with("parity:") {
        return Err(format!(
            "it imports {import}, which is newer than this parity; upgrade parity"
        ));
    }
    Err(format!(
        "forbidden import: {import}; a component may import only {}, so build it without that",
        LINKED.join(", ")
    ))
}

/// The export that makes a component one of parity's.
struct ExportedInterface<'a> {
    world: World,
    /// The export's whole name, with its version.
    name: &'a str,
}

fn find_interface<'a>(exports: &[&'a str]) -> Result<ExportedInterface<'a>, String> {
    for world in World::ALL {
        for &name in exports {
            let (interface, version) = name.split_once('@').unwrap_or((name, ""));
            if interface == world.interface() {
                check_version(name, version)?;
                return Ok(ExportedInterface { world, name });
            }
        }
    }

    let found = excerpt(&exports.join(", "), MAX_QUOTED_CHARS);
    let known = World::ALL.map(World::interface).join(", ");
    Err(format!(
        "it is not a parity component: it exports [{found}], and none of {known}"
    ))
}

fn check_version(export: &str, version: &str) -> Result<(), String> {
    let major = version.split('.').next().unwrap_or_default();
    match major.parse() {
        Ok(MAJOR) => Ok(()),
        Ok(major) if major > MAJOR => Err(format!(
            "it exports {export}, which is newer than this parity's {MAJOR}.x; upgrade parity"
        )),
        _ => Err(format!(
            "it exports {export}, but parity speaks {MAJOR}.x; rebuild it against wit/"
        )),
    }
}
