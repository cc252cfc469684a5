//! A profile from the AWS command line's two files.

use crate::job::{Fault, Result};
use configparser::ini::Ini;
use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs};

/// Settings that get credentials from a service or a program, which `mr` does not call.
const INDIRECT: [&str; 5] =
    ["role_arn", "sso_session", "sso_start_url", "login_session", "credential_process"];

type Section = HashMap<String, Option<String>>;

/// No profile is passed over: the job would run as someone else, or go to another server.
pub struct Profile {
    name: String,
    /// With those of the `services` section that it names.
    settings: Section,
}

impl Profile {
    /// The one that the variables name, or else `default`, which need not exist.
    pub fn read() -> Result<Profile> {
        let asked_for = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = asked_for.clone().unwrap_or_else(|| "default".into());
        let mut config = read("AWS_CONFIG_FILE", "config")?;
        let mut credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        let found = [
            config.remove(&name),
            config.remove(&format!("profile {name}")),
            credentials.remove(&name),
        ];
        if asked_for.is_some() && name != "default" && found.iter().all(Option::is_none) {
            return Err(Fault::usage(format!("there is no AWS profile `{name}`"))
                .help("AWS_PROFILE names a profile in ~/.aws/credentials or ~/.aws/config"));
        }
        let mut profile =
            Profile { name, settings: found.into_iter().flatten().flatten().collect() };
        if let Some(services) = profile.get("services").map(|name| format!("services {name}")) {
            let what =
                format!("the AWS profile `{}` names [{services}], which is missing", profile.name);
            profile.settings.extend(config.remove(&services).ok_or_else(|| Fault::usage(what))?);
        }
        Ok(profile)
    }

    pub fn get(&self, setting: &str) -> Option<&str> {
        self.settings.get(setting)?.as_deref().filter(|value| !value.is_empty())
    }

    /// Whether to sign with its keys. Refuses one that gets its credentials in another way.
    pub fn has_keys(&self) -> Result<bool> {
        let has_keys = self.get("aws_access_key_id").is_some();
        match INDIRECT.into_iter().find(|setting| self.get(setting).is_some()) {
            None => Ok(has_keys),
            // The AWS command line too prefers keys to a program, but not to the others.
            Some("credential_process") if has_keys => Ok(true),
            Some(setting) => {
                let what =
                    format!("the AWS profile `{}` uses {setting}, which mr cannot", self.name);
                Err(Fault::usage(what)
                    .help("first run: eval \"$(aws configure export-credentials --format env)\""))
            }
        }
    }
}

/// The sections of the file `name` in `~/.aws`, or of the one that `overridden_by` names.
fn read(overridden_by: &str, name: &str) -> Result<HashMap<String, Section>> {
    let given = variable(overridden_by).unwrap_or_else(|| format!("~/.aws/{name}"));
    let path = match given.strip_prefix("~/") {
        Some(below) => env::home_dir().map(|home| home.join(below)),
        None => Some(PathBuf::from(given)),
    };
    let Some(path) = path.filter(|path| path.is_file()) else { return Ok(HashMap::new()) };
    let mut ini = Ini::new_cs();
    // A secret may hold `#` or `;`.
    ini.set_inline_comment_symbols(Some(&[]));
    let text = fs::read(&path).map_err(|error| error.to_string());
    let sections = text.and_then(|text| ini.read(flatten(&String::from_utf8_lossy(&text))));
    sections.map_err(|why| Fault::usage(format!("cannot read {}: {why}", path.display())))
}

/// Names a setting that is indented below `s3 =` like `s3.endpoint_url`, and takes the quotes off
/// `[profile "a b"]`.
fn flatten(text: &str) -> String {
    let (mut flat, mut parent) = (String::new(), None);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let (depth, line) = (line.len() - line.trim_start().len(), line.trim());
        match parent {
            _ if line.is_empty() || line.starts_with(['#', ';']) => {}
            Some((outer, name)) if depth > outer => flat += &format!("{name}.{line}"),
            _ => {
                let name = line.split_once('=').filter(|(_, value)| value.is_empty());
                parent = name.map(|(name, _)| (depth, name.trim_end()));
                flat += &if line.starts_with('[') {
                    line.replace(['"', '\''], "")
                } else {
                    line.into()
                };
            }
        }
        flat.push('\n');
    }
    flat
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
