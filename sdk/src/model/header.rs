//! Which headers a component may put on a response.

/// The most headers that a response, or a fault, may have.
pub const MAX_HEADERS: usize = 100;

/// The host frames the body, so nothing else may say how it is framed.
const FRAMING: [&str; 3] = ["content-length", "transfer-encoding", "connection"];
/// What HTTP allows in a header's name besides letters and digits.
const NAME_SIGNS: &[u8] = b"!#$%&'*+-.^_`|~";
const MAX_NAME_BYTES: usize = 65_535;

/// Whether HTTP allows a header to have this name.
pub fn is_header_name(name: &str) -> bool {
    let fits_name = |byte: u8| byte.is_ascii_alphanumeric() || NAME_SIGNS.contains(&byte);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(fits_name)
}

/// Why the host would refuse a header, if it would.
pub fn header_problem(name: &str, value: &str) -> Option<&'static str> {
    let fits_value = |byte: u8| byte == b'\t' || !byte.is_ascii_control();

    if !is_header_name(name) {
        Some("its name is malformed")
    } else if !value.bytes().all(fits_value) {
        Some("its value is malformed: it has a line break or another control character")
    } else if FRAMING.contains(&name.to_ascii_lowercase().as_str()) {
        Some("it is the host's to set")
    } else {
        None
    }
}
