//! A setting that has two names in the environment. The gate and export read theirs through this.

use crate::storage::pack::trim;

/// A setting's meaning, or a message saying that its two names disagree.
pub type Setting<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: &'static str,
    pub omi_name: &'static str,
}

impl Variable {
    /// Gives the meaning of the variable's trimmed text. One that is not set counts as empty.
    pub fn read<T: PartialEq>(
        self,
        look_up: impl Fn(&str) -> Option<String>,
        interpret: impl Fn(&str) -> T,
    ) -> Setting<T> {
        let meaning_of = |name| look_up(name).map(|text| interpret(trim(&text)));
        let ours = meaning_of(self.name);
        let omis = meaning_of(self.omi_name);
        if ours.is_some() && omis.is_some() && ours != omis {
            let Self { name, omi_name } = self;
            return Err(format!("{name} and {omi_name} disagree; unset one"));
        }
        Ok(ours.or(omis).unwrap_or_else(|| interpret("")))
    }
}
