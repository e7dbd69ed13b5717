//! How to reach one bucket. As in Hadoop, `fs.s3a.bucket.NAME.*` beats `fs.s3a.*`, which beats the `AWS_*` variables,
//! which beat AWS's shared files. Nothing here has `Debug`, since much of it is secret.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use url::Url;

use super::identity::AwsIdentity;
use super::profile::{Profile, Variables};
use super::sources::ConfigSources;
use crate::error::{Error, Result};
use crate::quoting::excerpt;

pub const DEFAULT_REGION: &str = "us-east-1";

pub type Headers = Vec<(String, String)>;

pub struct S3Settings {
    pub bucket: String,
    /// None for AWS's own.
    endpoint: Option<Url>,
    is_path_style: bool,
    /// With none, the server is believed.
    pub region: Option<String>,
    pub identity: AwsIdentity,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub authorities: Option<String>,
    pub encryption: Encryption,
    pub requester_pays: bool,
    /// How long the server may be silent.
    pub idle_timeout: Duration,
    /// No try but the second starts later than this after the first, which can take minutes for a large file.
    pub retry_timeout: Duration,
}

#[derive(Default)]
pub struct Encryption {
    /// For a request that begins an object.
    pub writing: Headers,
    /// The customer's own key, which every request for an object's content must bring.
    pub reading: Headers,
}

impl S3Settings {
    pub fn resolve(bucket: &str, site: Variables, variables: Variables) -> Result<Self> {
        if !is_word(bucket, "-._") {
            return Err(Error::usage(format!("`{}` is no name of a bucket", excerpt(bucket)))
                .next("write the location as s3a://BUCKET/PATH, and the server in AWS_ENDPOINT_URL"));
        }
        let variables = &|name: &str| Some(variables(name)?.trim().to_owned()).filter(|value| !value.is_empty());
        let sources = ConfigSources { bucket, site, variables, profile: Profile::read(variables)? };
        let endpoint = sources.endpoint()?;
        let region = sources.region(endpoint.as_ref())?;
        // The central address only sends clients on to the bucket's region.
        let endpoint = endpoint.filter(|url| url.as_str() != "https://s3.amazonaws.com/");
        Ok(Self {
            bucket: bucket.into(),
            is_path_style: sources.is_path_style(endpoint.as_ref())?,
            identity: sources.identity(region.as_deref())?,
            endpoint,
            region,
            authorities: variables("AWS_CA_BUNDLE").or_else(|| sources.profile.get("ca_bundle")),
            encryption: sources.encryption()?,
            requester_pays: sources.flag("requester.pays.enabled")?.unwrap_or(false),
            idle_timeout: Duration::from_secs(15),
            retry_timeout: Duration::from_secs(10),
        })
    }

    pub fn is_amazon(&self) -> bool {
        self.endpoint.is_none()
    }

    /// The bucket's address, with no slash at its end.
    pub fn url(&self, region: &str) -> String {
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let own = || format!("https://s3.{region}.amazonaws.com{country}");
        let server = self.endpoint.as_ref().map_or_else(own, |url| url.as_str().trim_end_matches('/').into());
        match self.is_path_style {
            true => format!("{server}/{}", self.bucket),
            false => server.replacen("://", &format!("://{}.", self.bucket), 1),
        }
    }
}

impl ConfigSources<'_> {
    fn endpoint(&self) -> Result<Option<Url>> {
        let stated = self.s3a(&["endpoint"]);
        let stated = stated.or_else(|| self.aws(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"], "endpoint_url"));
        let Some(text) = stated else { return Ok(None) };
        let scheme = if self.flag("connection.ssl.enabled")? == Some(false) { "http" } else { "https" };
        let url = Url::parse(&if text.contains("://") { text } else { format!("{scheme}://{text}") }).ok();
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
        };
        url.filter(is_plain).map(Some).ok_or_else(|| {
            Error::usage(format!("the S3 endpoint for the bucket {} is not http(s)://HOST[:PORT]", self.bucket))
                .next("correct fs.s3a.endpoint or AWS_ENDPOINT_URL; it may hold no user name or password")
        })
    }

    fn region(&self, endpoint: Option<&Url>) -> Result<Option<String>> {
        let in_host = || {
            let host = endpoint?.domain()?.trim_end_matches(".cn").strip_suffix(".amazonaws.com")?;
            let last = host.trim_end_matches(".vpce").rsplit('.').next()?.trim_start_matches("s3-");
            (last.matches('-').count() >= 2).then(|| last.to_owned())
        };
        let stated = self.s3a(&["endpoint.region"]).or_else(in_host);
        match stated.or_else(|| self.aws(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region")) {
            Some(region) if !is_region(&region) => Err(Error::usage(format!("`{}` is no region", excerpt(&region)))
                .next("correct fs.s3a.endpoint.region or AWS_REGION")),
            region => Ok(region),
        }
    }

    fn is_path_style(&self, endpoint: Option<&Url>) -> Result<bool> {
        let fits_host = is_word(self.bucket, "-") && self.bucket == self.bucket.to_lowercase();
        let stated = self.flag("path.style.access")?;
        let stated = stated.or_else(|| self.profile.get("addressing_style").map(|style| style != "virtual"));
        // For a server of one's own, Hadoop's default is the bucket in the host name, and that of AWS's tools is not.
        let by_default = endpoint.is_some() && self.s3a(&["endpoint"]).is_none();
        Ok(!fits_host || endpoint.is_some_and(|url| url.domain().is_none()) || stated.unwrap_or(by_default))
    }

    fn encryption(&self) -> Result<Encryption> {
        let header = |end: &str, value: &str| (format!("x-amz-server-side-encryption{end}"), value.to_owned());
        let wrong = |cause| Error::usage(cause).next("correct core-site.xml");
        let key = self.s3a(&["encryption.key", "server-side-encryption.key"]);
        let with_kms = |method| {
            [header("", method)].into_iter().chain(key.iter().map(|id| header("-aws-kms-key-id", id))).collect()
        };
        let algorithm = self.s3a(&["encryption.algorithm", "server-side-encryption-algorithm"]);
        let writing = match algorithm.map(|name| name.to_uppercase()).as_deref() {
            None => Vec::new(),
            Some("AES256" | "SSE-S3") => vec![header("", "AES256")],
            Some("SSE-KMS") => with_kms("aws:kms"),
            Some("DSSE-KMS") => with_kms("aws:kms:dsse"),
            Some("SSE-C") => {
                let key = key.unwrap_or_default();
                let bytes = BASE64_STANDARD.decode(&key).ok().filter(|bytes| bytes.len() == 32);
                let bytes = bytes.ok_or_else(|| wrong("fs.s3a.encryption.key is not 32 bytes in Base64"))?;
                let reading = vec![
                    header("-customer-algorithm", "AES256"),
                    header("-customer-key", &key),
                    header("-customer-key-md5", &BASE64_STANDARD.encode(Md5::digest(bytes))),
                ];
                return Ok(Encryption { writing: reading.clone(), reading });
            }
            Some(_) => return Err(wrong("fs.s3a.encryption.algorithm is none of AES256, SSE-KMS, DSSE-KMS and SSE-C")),
        };
        Ok(Encryption { writing, reading: Vec::new() })
    }
}

pub fn is_region(text: &str) -> bool {
    is_word(text, "-_")
}

fn is_word(text: &str, signs: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it))
}
