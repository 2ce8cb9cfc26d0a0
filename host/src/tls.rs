//! What every HTTP client here starts from.

use reqwest::{ClientBuilder, Url, redirect};

/// A client for this one server. It follows no redirect, which would take the key elsewhere.
pub fn client(server: &Url) -> ClientBuilder {
    install_provider();
    let client = reqwest::Client::builder().redirect(redirect::Policy::none());
    // Loading the system's certificates would be most of the start-up time.
    if server.scheme() == "http" {
        client.tls_certs_only([])
    } else {
        client
    }
}

/// reqwest has no cryptography until this is called.
pub fn install_provider() {
    // This fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is the provider in this build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
