//! TLS for the servers that tests make.

use native_tls::{Identity, TlsAcceptor};
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

/// A server's settings, and its new certificate for `host` in PEM.
pub fn self_signed(host: &str) -> (TlsAcceptor, String) {
    let (certificate, key) = certificate_and_key(host).unwrap();
    let acceptor = TlsAcceptor::new(Identity::from_pkcs8(&certificate, &key).unwrap());
    (acceptor.unwrap(), String::from_utf8(certificate).unwrap())
}

fn certificate_and_key(host: &str) -> Result<(Vec<u8>, Vec<u8>), ErrorStack> {
    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?)?;
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, host)?;
    let (name, mut builder, mut hosts) = (name.build(), X509::builder()?, SubjectAlternativeName::new());
    builder.set_version(2)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(&name)?;
    builder.set_pubkey(&key)?;
    builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let hosts = if host.parse::<std::net::IpAddr>().is_ok() { hosts.ip(host) } else { hosts.dns(host) };
    builder.append_extension(hosts.build(&builder.x509v3_context(None, None))?)?;
    builder.sign(&key, MessageDigest::sha256())?;
    Ok((builder.build().to_pem()?, key.private_key_to_pem_pkcs8()?))
}
