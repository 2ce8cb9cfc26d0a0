//! Where the login from Docker's configuration goes, and where it never does.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::stand_in::{Layer, Reply, Request, StandIn, answer};
use super::{User, says};
use crate::support::{Ran, run};

const PASSWORD: &str = "made-up-password";
const TOKEN: &str = "made-up-token";

fn encoded_login() -> String {
    BASE64_STANDARD.encode(format!("me:{PASSWORD}"))
}

fn is_logged_in(request: &Request) -> bool {
    request.authorization == Some(format!("Basic {}", encoded_login()))
}

fn challenge(text: &str) -> Reply {
    Reply::status(401).with_header("www-authenticate", text)
}

fn pack(request: &Request) -> Reply {
    answer(&[Layer::file("a.toml", says("a"))], request)
}

/// A registry that wants the password with each request.
fn behind_password(respond: impl Fn(&Request) -> Reply + Send + 'static) -> StandIn {
    StandIn::start(move |request| {
        if is_logged_in(request) {
            return respond(request);
        }
        challenge("Basic realm=\"packs\"")
    })
}

/// A registry that gives tokens at its own `/token`, and sends its clients to the URL that `realm` returns.
fn behind_tokens(realm: impl Fn(&Request) -> String + Send + 'static) -> StandIn {
    StandIn::start(move |request| {
        if request.path.starts_with("/token") && is_logged_in(request) {
            return Reply::body(json!({ "token": TOKEN }).to_string());
        }
        if request.authorization == Some(format!("Bearer {TOKEN}")) {
            return pack(request);
        }
        challenge(&format!(
            "Bearer realm=\"{}\",service=\"s\"",
            realm(request)
        ))
    })
}

fn logged_in_to(registry: &StandIn) -> User {
    let user = User::new();
    let config = json!({ "auths": { registry.address.to_string(): { "auth": encoded_login() } } });
    user.room
        .write("home/.docker/config.json", config.to_string());
    user
}

/// Adds the registry's pack, and checks that no secret was printed or pinned.
fn add(user: &User, registry: &StandIn) -> Ran {
    let ran = user.parity(&["add", &registry.source(), "--plain-http"]);
    let lock = std::fs::read_to_string(user.room.path("parity.lock")).unwrap_or_default();
    for text in [&ran.stdout, &ran.stderr, &lock] {
        for secret in [PASSWORD, TOKEN, &encoded_login()[..20]] {
            assert!(!text.contains(secret), "{text}");
        }
    }
    ran
}

#[track_caller]
fn assert_saw_no_login(server: &StandIn, count: usize) {
    let requests = server.requests();
    assert_eq!(requests.len(), count, "{requests:?}");
    let has_none = |request: &Request| request.authorization.is_none();
    assert!(requests.iter().all(has_none), "{requests:?}");
}

#[test]
fn storage_that_a_registry_redirects_to_gets_no_login() {
    // Some HTTP clients drop a login at the first redirect, and send it again after the second.
    let storage = StandIn::start(|request| match request.path.strip_prefix("/first") {
        Some(rest) => Reply::status(307).with_header("location", rest),
        None => pack(request),
    });
    let address = storage.address;
    let registry = behind_password(move |request| {
        let target = format!("http://{address}/first{}", request.path);
        Reply::status(307).with_header("location", &target)
    });
    add(&logged_in_to(&registry), &registry).exits(0);
    assert_saw_no_login(&storage, 4);
}

#[test]
fn a_login_is_traded_for_a_token_only_at_the_registry_itself() {
    let own = behind_tokens(|request| format!("http://{}/token", request.host));
    add(&logged_in_to(&own), &own).exits(0);

    let other = StandIn::start(|_| Reply::status(401));
    let address = other.address;
    let pointing_away = behind_tokens(move |_| format!("http://{address}/token"));
    let ran = add(&logged_in_to(&pointing_away), &pointing_away);
    ran.exits(2).warns("asks for it to go to another host");
    assert_saw_no_login(&other, 1);
}

#[test]
fn neither_another_registry_nor_a_proxy_gets_the_login() {
    let own = behind_password(pack);
    let user = logged_in_to(&own);
    let other = behind_password(pack);
    add(&user, &other).exits(2).warns("it was sent no login");
    assert_saw_no_login(&other, 3);

    let proxy = StandIn::start(|_| Reply::status(502));
    let mut command = user.command(&["add", &own.source(), "--plain-http"]);
    run(command.env("HTTP_PROXY", format!("http://{}", proxy.address))).exits(0);
    assert_saw_no_login(&proxy, 0);
}

#[test]
fn a_login_that_the_registry_repeats_is_masked() {
    let registry = behind_password(|request| {
        let header = request.authorization.as_ref().unwrap();
        Reply::body(format!("No: {header}, {PASSWORD}\u{1b}[2J")).with_status(403)
    });
    let ran = add(&logged_in_to(&registry), &registry);
    ran.exits(2)
        .warns(r"[masked]\u{1b}[2J")
        .warns("docker login");
}

#[test]
fn a_credential_helper_is_asked_and_never_quoted() {
    let registry = behind_password(pack);
    let user = User::new();
    user.room.write(
        "docker/config.json",
        "\u{feff}{\"credsStore\": \"made-up\"}\r\n",
    );
    let add_with_helper = |ending: &str| {
        let login = json!({ "Username": "me", "Secret": PASSWORD });
        let helper = format!("#!/bin/sh\nread -r registry\necho '{login}'\n{ending}\n");
        user.room
            .write_executable("bin/docker-credential-made-up", &helper);
        let mut command = user.command(&["add", &registry.source(), "--plain-http"]);
        command.env("PATH", user.room.path("bin"));
        run(command.env("DOCKER_CONFIG", user.room.path("docker")))
    };

    add_with_helper(&format!("test $registry = {}", registry.address)).exits(0);
    let failed = add_with_helper("exit 1");
    failed.exits(2).warns("credential helper");
    assert!(!failed.stderr.contains(PASSWORD));
}

#[test]
fn a_damaged_configuration_is_named_but_not_quoted() {
    let registry = behind_password(pack);
    let user = User::new();
    user.room.write(
        "home/.docker/config.json",
        format!("{{\"auths\": \"{PASSWORD}\"}}"),
    );
    add(&user, &registry)
        .exits(2)
        .warns("config.json is not valid");
}
