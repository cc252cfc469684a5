//! Errors without the data in them.

use crate::input::advice::PREFER;
use crate::job::{ErrorKind, FOR_OPERATOR, Fault, InputFile, Policy, printable};

const FOR_OWNER: &str = "it may lie in data that is not shown, so where and why is withheld; the \
                         data's owner can see that with MR_LOG=warn";

/// What an app's author may know of a fault in the files of a restricted data set. None of its text
/// is kept: even a parser's words may quote a cell or a hidden name.
pub fn conceal(policy: &Policy, fault: Fault, part: &str) -> Fault {
    if fault.kind == ErrorKind::Interrupted {
        return fault;
    }
    let what = format!("data set `{}` has a {part} that cannot be read", policy.data_set);
    let mut concealed = Fault::new(fault.kind, what).help(FOR_OWNER);
    concealed.help.extend(fault.help.iter().filter(|help| *help == PREFER).cloned());
    (concealed.capped, concealed.wrong_guess) = (fault.capped, fault.wrong_guess);
    concealed
}

/// The same, after the whole fault has been logged.
pub fn concealed(policy: &Policy, fault: Fault, part: &str) -> Fault {
    log_for_owner(&fault, None);
    conceal(policy, fault, part)
}

/// Writes the whole fault to the log that `MR_LOG` turns on.
pub fn log_for_owner(fault: &Fault, file: Option<&InputFile>) {
    let place = file.map(|file| format!(" (in {})", file.location)).unwrap_or_default();
    tracing::warn!("{}", printable(&format!("{}{place}", fault.explain(false))));
}

impl Policy {
    /// A warning that some file of the data set `does` something, which holds no data and no name.
    pub fn file_warning(&self, does: &str) -> String {
        let name = &self.data_set;
        format!("{FOR_OPERATOR}a file of data set `{name}` {does} (MR_LOG=warn names the file)")
    }

    /// For an app that wants lines or whole files.
    pub fn only_rows(&self) -> Fault {
        let name = &self.data_set;
        Fault::usage(format!("data set `{name}` can be read only as rows"))
            .help(format!("in a script, that is mr.table({name:?})"))
    }
}
