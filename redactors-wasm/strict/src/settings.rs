//! What the host chooses for one instance of the component, as opposed to what the user's policy says.
//!
//! They come as variables, so that the key is never written to a file. With none set, the component is `strict`.

/// Which rules apply. The output of each is frozen once it is released.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Algorithm {
    /// `sha256-canonical-strict-v1`, which is kept for the recordings that name it.
    First,
    /// `sha256-canonical-strict-v2`.
    #[default]
    Second,
    /// `sha256-canonical-credentials-v1`: the second algorithm, without its rules for personal data.
    CredentialsAlone,
}

/// The key that the tags of personal data are made with.
pub struct TagKey {
    /// Four digits that tell this key from others. Each tag starts with them.
    pub id: String,
    pub secret: String,
}

#[derive(Default)]
pub struct Settings {
    pub algorithm: Algorithm,
    /// Whether addresses and phone numbers that are reserved for examples stay.
    pub keeps_examples: bool,
    /// Without a key, markers have no tag.
    pub tag_key: Option<TagKey>,
}

impl Settings {
    pub(crate) fn from_variables() -> Self {
        let variable = |name| std::env::var(name).ok();
        let algorithm = match variable("ALGORITHM").as_deref() {
            Some("sha256-canonical-strict-v1") => Algorithm::First,
            Some("sha256-canonical-credentials-v1") => Algorithm::CredentialsAlone,
            _ => Algorithm::Second,
        };
        let key = variable("TAG_KEY_ID").zip(variable("TAG_KEY"));
        Self {
            algorithm,
            keeps_examples: variable("KEEP_EXAMPLES").is_some(),
            tag_key: key.map(|(id, secret)| TagKey { id, secret }),
        }
    }
}
