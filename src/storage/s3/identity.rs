//! Who this process is to S3: its keys, or where to get those of a role.

use object_store::aws::AmazonS3ConfigKey as Key;

use super::sources::{ConfigSources, SITE_KEYS};
use crate::error::{Error, Result};

pub const SET_KEYS: &str = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or fs.s3a.access.key and fs.s3a.secret.key";
/// Where roles come from, in the order that object_store gives them.
const ROLE_VARIABLES: [(&str, Key); 8] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", Key::WebIdentityTokenFile),
    ("AWS_ROLE_ARN", Key::RoleArn),
    ("AWS_ROLE_SESSION_NAME", Key::RoleSessionName),
    ("AWS_ENDPOINT_URL_STS", Key::StsEndpoint),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", Key::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", Key::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Key::ContainerAuthorizationTokenFile),
    ("AWS_EC2_METADATA_SERVICE_ENDPOINT", Key::MetadataEndpoint),
];

pub struct AwsIdentity {
    /// For messages.
    pub origin: String,
    /// Keys, or where to get a role. With neither, object_store asks for the machine's role.
    pub options: Vec<(Key, String)>,
}

impl AwsIdentity {
    pub fn is_web_identity(&self) -> bool {
        self.get(Key::WebIdentityTokenFile).and(self.get(Key::RoleArn)).is_some()
    }

    fn get(&self, wanted: Key) -> Option<&str> {
        self.options.iter().find(|(key, _)| *key == wanted).map(|(_, value)| value.as_str())
    }

    /// object_store panics on what a request cannot hold.
    fn check_role(&self) -> Result<()> {
        let is_address = |key| {
            let full = [Key::StsEndpoint, Key::ContainerCredentialsFullUri, Key::MetadataEndpoint];
            full.contains(key) || *key == Key::ContainerCredentialsRelativeUri
        };
        let is_wrong = |key| self.get(key).is_some_and(|address| address.parse::<http::Uri>().is_err());
        if let Some((name, _)) = ROLE_VARIABLES.iter().find(|(_, key)| is_address(key) && is_wrong(*key)) {
            return Err(Error::usage(format!("{name} is no address")).next("correct it"));
        }
        let token = self.get(Key::ContainerAuthorizationTokenFile).and_then(|file| std::fs::read(file).ok());
        match token.is_some_and(|token| http::HeaderValue::from_bytes(&token).is_err()) {
            true => Err(Error::usage("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE holds a line break")
                .next("write the token without one")),
            false => Ok(()),
        }
    }
}

impl ConfigSources<'_> {
    pub fn identity(&self, region: Option<&str>) -> Result<AwsIdentity> {
        let unsupported = |what: String| {
            Error::usage(format!("{what}, which beekeep cannot follow"))
                .next("export keys, as with `aws configure export-credentials --format env`")
        };
        let providers = self.s3a(&["aws.credentials.provider"]).unwrap_or_default();
        if providers.contains("AssumedRole") {
            return Err(unsupported("fs.s3a.aws.credentials.provider asks for a role to be assumed".into())
                .next(format!("set fs.s3a.bucket.{}.aws.credentials.provider to another provider", self.bucket)));
        }
        let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
        let takes_token = !providers.contains("SimpleAWS") || providers.contains("Temporary");
        let [id, secret, token] = SITE_KEYS.map(|key| self.s3a(&[key]));
        let in_site = [id, secret, token.filter(|_| takes_token)];
        let in_variables = names.map(|name| (self.variables)(&name.to_uppercase()));
        for (origin, found) in [("fs.s3a.access.key", in_site), ("AWS_ACCESS_KEY_ID", in_variables)] {
            if let Some(identity) = keys(origin.into(), found)? {
                return Ok(identity);
            }
        }
        let options = ROLE_VARIABLES.iter().filter_map(|(name, key)| Some((*key, (self.variables)(name)?)));
        let mut role = AwsIdentity { origin: "this machine's role".into(), options: options.collect() };
        if role.is_web_identity() {
            let in_china = region.filter(|it| it.starts_with("cn-") && role.get(Key::StsEndpoint).is_none());
            role.options.extend(in_china.map(|it| (Key::StsEndpoint, format!("https://sts.{it}.amazonaws.com.cn"))));
            return role.check_role().map(|()| role);
        }
        let has = |key| role.get(key).is_some();
        let origin = format!("the AWS profile `{}`", self.profile.name);
        let indirect = ["role_arn", "sso_session", "sso_start_url", "credential_process"];
        if let Some(key) = indirect.iter().find(|key| self.profile.get(key).is_some()) {
            return Err(unsupported(format!("{origin} has {key}")));
        }
        if let Some(identity) = keys(origin, names.map(|name| self.profile.get(name)))? {
            return Ok(identity);
        }
        let is_in_container = has(Key::ContainerCredentialsRelativeUri) || has(Key::ContainerCredentialsFullUri);
        // object_store would pass on to the machine's role, which is another user.
        if is_in_container && !has(Key::ContainerCredentialsRelativeUri) && !has(Key::ContainerAuthorizationTokenFile) {
            return Err(unsupported("AWS_CONTAINER_CREDENTIALS_FULL_URI is set without a token file".into()));
        }
        let is_off = (self.variables)("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        if is_off && !is_in_container {
            return Err(Error::usage(format!("there are no keys for the bucket {}", self.bucket))
                .next(format!("set {SET_KEYS}")));
        }
        role.check_role().map(|()| role)
    }
}

/// A key and its secret and token come from one place, or they would not fit each other.
fn keys(origin: String, found: [Option<String>; 3]) -> Result<Option<AwsIdentity>> {
    match found {
        [None, None, _] => Ok(None),
        [Some(id), Some(secret), token] => {
            let options = [(Key::AccessKeyId, id), (Key::SecretAccessKey, secret)];
            let options = options.into_iter().chain(token.map(|token| (Key::Token, token))).collect();
            Ok(Some(AwsIdentity { origin, options }))
        }
        _ => Err(Error::usage(format!("only one of the access key and the secret key is set, at {origin}"))
            .next("set both there, or neither")),
    }
}
