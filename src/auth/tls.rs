//! The authorities whose certificates a client believes.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Error, Result};
use crate::hadoop::Reader;

const JKS_VERSION_2: &[u8] = b"\xfe\xed\xfe\xed\0\0\0\x02";
const JKS_CERTIFICATE: i32 = 2;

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

    /// Those of a Java trust store. None unless it is a JKS file of certificates alone, which needs no password.
    pub fn of_java_store(file: &Path) -> Option<Self> {
        certificates_in_jks(&std::fs::read(file).ok()?).map(|found| Self(Some(found)))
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

fn certificates_in_jks(store: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let mut reader = Reader::new("the store", store.strip_prefix(JKS_VERSION_2)?);
    let certificates = (0..reader.length().ok()?).map(|_| {
        reader.int().ok().filter(|kind| *kind == JKS_CERTIFICATE)?;
        let (_alias, _date, _format) = (reader.short_text().ok()?, reader.long().ok()?, reader.short_text().ok()?);
        let length = reader.length().ok()?;
        Some(reader.take(length).ok()?.to_vec().into())
    });
    certificates.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_java_store_that_is_cut_short_or_claims_too_much_gives_nothing() {
        let entry = [&b"\0\0\0\x02\0\x02ca"[..], &[0; 8], b"\0\x05X.509\0\0\0\x03der"].concat();
        let whole = [JKS_VERSION_2, b"\0\0\0\x02", &entry, &entry].concat();
        assert_eq!(certificates_in_jks(&whole).unwrap(), [&b"der"[..], b"der"].map(CertificateDer::from));
        assert!((0..whole.len()).all(|end| certificates_in_jks(&whole[..end]).is_none()));
        assert!(certificates_in_jks(&[JKS_VERSION_2, b"\x7f\xff\xff\xff", &entry].concat()).is_none());
    }
}
