//! Checking `--param` against what an app declares.

use crate::job::{Fault, Manifest, Result};
use crate::sandbox::Title;
use std::collections::BTreeMap;

/// The value of every declared parameter.
pub fn resolve(
    app: Title,
    manifest: &Manifest,
    given: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    let names = || manifest.params.iter().map(|param| param.name.as_str());
    if let Some(unknown) = given.keys().find(|&name| !names().any(|known| known == name)) {
        let likeness = |known: &str| strsim::jaro_winkler(known, unknown);
        let nearest = names().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let help = match nearest {
            None => "it takes no parameters".into(),
            Some(known) if likeness(known) > 0.7 => format!("did you mean `{known}`?"),
            Some(_) => format!("it takes `{}`", names().collect::<Vec<_>>().join("`, `")),
        };
        return Err(Fault::usage(format!("{app} has no parameter `{unknown}`")).help(help));
    }
    let values = manifest.params.iter().map(|param| {
        match given.get(&param.name).or(param.default.as_ref()) {
            Some(value) => Ok((param.name.clone(), value.clone())),
            None => {
                let mut fault = Fault::usage(format!("{app} needs the parameter `{}`", param.name));
                fault.detail = Some(param.about.clone()).filter(|about| !about.is_empty());
                Err(fault.help(format!("pass --param {}=VALUE", param.name)))
            }
        }
    });
    values.collect()
}
