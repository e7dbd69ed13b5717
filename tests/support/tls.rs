//! TLS for the servers that tests make.

use std::sync::Arc;

use rustls::ServerConfig;

/// A server's settings, and its new certificate for `host` in PEM.
pub fn self_signed(host: &str) -> (Arc<ServerConfig>, String) {
    let identity = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    let tls = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    (Arc::new(tls.unwrap()), identity.cert.pem())
}
