//! A telling name in a text: what it means in its place, and the way in which its values are judged and masked.

use super::near;
use crate::edit::{Edit, PHONE, Span};
use crate::judge::{self, Bond};
use crate::names::{self, Kind};
use crate::policy::Policy;
use crate::rules::scan::{head, tail};
use crate::values;

/// How many bytes of its line are read before a name.
const REACH_BEFORE: usize = 160;
/// A harmless value of up to this length is searched for names of its own. The limit keeps the rule linear.
const LONGEST_SEARCHED_AGAIN: usize = 256;

/// A name in a text that is worth a look for its value.
pub struct Name<'a> {
    pub policy: &'a Policy,
    pub text: &'a str,
    pub span: Span,
    /// The name as it is written, with the dashes of a flag.
    pub written: &'a str,
    pub kind: Kind,
    /// What precedes the name on its line.
    pub before: &'a str,
    pub edits: &'a mut Vec<Edit>,
    /// No further name is looked for before this position.
    pub resume_at: usize,
}

impl<'a> Name<'a> {
    pub fn at(
        policy: &'a Policy,
        text: &'a str,
        span: Span,
        edits: &'a mut Vec<Edit>,
    ) -> Option<Self> {
        let written = text[span.clone()].trim_end_matches(['.', '-']);
        if written.len() > names::LONGEST {
            return None;
        }
        let mut name = Self {
            policy,
            text,
            span: span.start..span.start + written.len(),
            written,
            kind: policy.kind(written),
            before: "",
            edits,
            resume_at: 0,
        };
        let is_special =
            near::takes_a_login(written) || near::is_usual_user(written) || written == "code";
        if name.kind < Kind::Phone && !is_special {
            return None;
        }

        let near = tail(&text[..span.start], REACH_BEFORE);
        name.before = near.rsplit('\n').next().unwrap_or(near);
        name.kind = name.kind_in_its_place();
        let is_marker = name.before.ends_with('[') && written.starts_with("REDACTED");
        (name.kind >= Kind::Phone && !is_marker && !judge::is_scrambled(written)).then_some(name)
    }

    /// What the name means, given what stands before it.
    fn kind_in_its_place(&self) -> Kind {
        let written = self.written;
        if self.kind == Kind::Kept || self.kind == Kind::Listed {
            return self.kind;
        }
        if self.kind < Kind::Secret && near::takes_a_login(written) {
            let is_invoked = self.text[self.span.end..].starts_with('(');
            let is_keyword =
                written.eq_ignore_ascii_case("identified") || written.ends_with("-SecureString");
            if is_invoked || is_keyword {
                return Kind::Secret;
            }
            // `vault login TOKEN`
            let is_command = written == "login" && self.text[self.span.end..].starts_with(' ');
            return if is_command { Kind::Likely } else { self.kind };
        }
        if near::is_usual_user(written) {
            let is_in_login = self.text[self.span.end..].starts_with(" / ");
            return if is_in_login {
                Kind::Secret
            } else {
                Kind::Plain
            };
        }
        if self.is_in_query() {
            return match self.kind {
                Kind::Likely => Kind::Secret,
                Kind::Doubtful if written.to_ascii_lowercase().contains("sig") => Kind::Secret,
                Kind::Doubtful => Kind::Likely,
                _ if written == "code" => Kind::Doubtful,
                kind => kind,
            };
        }
        if self.is_in_resource_name() {
            return Kind::Plain;
        }
        if self.is_flag() && self.kind == Kind::Likely && !self.is_switch() {
            return Kind::Secret;
        }
        // In a stream that was cut, nothing else tells a thinking block's signature from another.
        if written.eq_ignore_ascii_case("signature") || written.starts_with("thought") {
            return Kind::Plain;
        }
        // Helm names the hash of a file so.
        if self.before.ends_with("checksum/") {
            return Kind::Plain;
        }
        let is_result_of_test = written == "PASS" && !self.is_followed_by_value();
        if is_result_of_test {
            return Kind::Plain;
        }

        // `API key` and `access token` are one name.
        let is_second_word = ["key", "token", "code"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(written));
        if is_second_word && self.before.ends_with(' ') {
            let both = self
                .policy
                .kind(&format!("{} {written}", self.word_before()));
            if both != Kind::Likely && both != Kind::Doubtful {
                return both;
            }
        }
        self.kind
    }

    /// Whether the name is a part of a longer one, such as `arn:aws:secretsmanager:…:secret:mail`.
    fn is_in_resource_name(&self) -> bool {
        let word = self.before.rsplit([' ', '"', '\'', '=']).next();
        self.before.ends_with(':') && word.is_some_and(|word| word.starts_with("arn:"))
    }

    /// Whether this is a flag such as `--ask-pass` or `--auth kerberos`, as opposed to `--auth ana:…`.
    fn is_switch(&self) -> bool {
        let after = head(&self.text[self.span.end..], judge::LONGEST_SUSPECT);
        let value = after.split_whitespace().next().unwrap_or_default();
        let chooses_method = self.written.ends_with("-auth") && !value.contains(':');
        chooses_method || judge::is_statement(self.written)
    }

    fn is_followed_by_value(&self) -> bool {
        let after = head(&self.text[self.span.end..], judge::LONGEST_SUSPECT);
        let word = after
            .strip_prefix(' ')
            .and_then(|rest| rest.split_whitespace().next());
        after.starts_with('=') || word.and_then(judge::suspect).is_some()
    }

    pub fn word_before(&self) -> &'a str {
        let before = self.before.trim_end();
        before
            .rsplit(|c: char| !c.is_alphanumeric())
            .next()
            .unwrap_or(before)
    }

    pub fn is_flag(&self) -> bool {
        self.written.starts_with("--")
    }

    pub fn is_in_query(&self) -> bool {
        let follows_separator = self.before.ends_with(['?', '&']) || self.before.ends_with("&amp;");
        let follows_fragment = self.before.ends_with('#') && self.before.contains("://");
        (follows_separator || follows_fragment) && self.text[self.span.end..].starts_with('=')
    }

    /// Whether only indentation, or the mark of a list or a comment, precedes the name on its line.
    pub fn starts_line(&self) -> bool {
        self.before.bytes().all(|byte| b" \t-#;".contains(&byte))
    }

    /// Where the name ends, with the quotes, brackets and stars that close around it.
    pub fn end(&self) -> usize {
        let after = head(&self.text[self.span.end..], 6);
        let rest = after.trim_start_matches(['"', '\'', '`', '*', ']']);
        self.span.end + after.len() - rest.len()
    }

    /// What stands between the name and a value. It is empty if the value comes first.
    pub fn sign_before(&self, value: &Span) -> &'a str {
        self.text
            .get(self.span.end..value.start)
            .unwrap_or_default()
    }

    /// Masks the value in `span` if it is this name's secret, and says whether it is.
    pub fn judge(&mut self, span: Span, bond: Bond) -> bool {
        self.judge_as(self.kind, span, bond)
    }

    /// As [`Self::judge`], but as if the name were of this kind.
    pub fn judge_as(&mut self, kind: Kind, span: Span, bond: Bond) -> bool {
        let value = &self.text[span.clone()];
        if kind == Kind::Phone && bond != Bond::Near && values::is_phone(value) {
            self.edits.push(Edit::new(span, PHONE));
            return true;
        }
        if judge::is_secret(self.written, kind, value, bond) {
            self.mask(span);
            return true;
        }
        self.pass_over(&span);
        false
    }

    pub fn mask(&mut self, span: Span) {
        self.pass_over(&span);
        self.edits.push(Edit::secret(span));
    }

    /// Notes that a value has been read, so that a long one is not read again from each name in it.
    pub fn pass_over(&mut self, value: &Span) {
        if value.len() > LONGEST_SEARCHED_AGAIN {
            self.resume_at = self.resume_at.max(value.end);
        }
    }
}
