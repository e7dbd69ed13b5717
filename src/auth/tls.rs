//! The authorities whose certificates a client believes.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Error, Result};

/// By default the system's.
#[derive(Clone, Default)]
pub struct Trust(Option<Vec<CertificateDer<'static>>>);

impl Trust {
    /// Only those in a PEM file, which the setting `flag` names.
    pub fn only(file: &Path, flag: &str) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| Error::usage(format!("cannot read {}: {cause}", file.display()));
        let pem = std::fs::read(file).map_err(|error| unusable(&error).next(format!("check {flag}")))?;
        let found =
            Vec::from_iter(CertificateDer::pem_slice_iter(pem.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&pem)).flatten());
        if found.is_empty() {
            return Err(unusable(&"it has no PEM certificate")
                .next(format!("check {flag}; `keytool -list -rfc -keystore FILE` prints a Java trust store as PEM")));
        }
        Ok(Self(Some(found)))
    }

    pub fn for_sockets(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = match &self.0 {
            None => builder.with_platform_verifier()?,
            Some(certificates) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates.iter().cloned());
                builder.with_root_certificates(roots)
            }
        };
        Ok(Arc::new(builder.with_no_client_auth()))
    }

    pub fn for_http(&self) -> TlsConfig {
        let listed = |all: &Vec<CertificateDer>| all.iter().map(|it| Certificate::from_der(it).to_owned()).into();
        TlsConfig::builder().root_certs(self.0.as_ref().map_or(RootCerts::PlatformVerifier, listed)).build()
    }
}
