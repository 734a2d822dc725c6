//! `planish reduce`

use crate::failure::Failure;
use crate::files;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

#[derive(clap::Args)]
pub struct Reduction {
    /// The module
    file: PathBuf,
    /// Where to write; it is updated as the module shrinks
    #[arg(short, default_value = "reduced.ll")]
    output: PathBuf,
    /// Keep only failures whose output or error holds this text
    #[arg(long, value_name = "TEXT")]
    saying: Option<String>,
    /// The command. `{}` stands for the file to try, which is added at the end if no word has it
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Reduction {
    /// Bitcode is reduced as text.
    fn text(&self) -> Result<String, Failure> {
        let source = files::read(&self.file)?;
        let text = planish::optimize(&source, &planish::Options::default());
        let text = text.map_err(|error| Failure::of_run(&self.file, &source, &error))?;
        Ok(match planish_format::is_bitcode(&source) {
            true => text.product().clone(),
            false => String::from_utf8_lossy(&source).into_owned(),
        })
    }

    pub fn run(&self) -> Result<(), Failure> {
        let (source, folder) = (self.text()?, tempfile::tempdir().map_err(Failure::new)?);
        let candidate = folder.path().join("candidate.ll");
        let fill = |word: &OsString| {
            word.to_str().map_or(word.clone(), |text| text.replace("{}", &candidate.to_string_lossy()).into())
        };
        let mut words: Vec<OsString> = self.command.iter().map(fill).collect();
        words.extend((words == self.command).then(|| candidate.clone().into()));
        // Its exit status, if it fails in the way that was asked for.
        let failure = |text: &str| -> std::io::Result<_> {
            std::fs::write(&candidate, text)?;
            let done = Command::new(&words[0]).args(&words[1..]).output()?;
            let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
            Ok((!done.status.success() && self.saying.as_ref().is_none_or(|text| said.contains(text)))
                .then_some(done.status))
        };
        let wanted = failure(&source).map_err(|error| Failure::of_file(words[0].as_ref(), error))?;
        let wanted = wanted.ok_or_else(|| Failure::new("the command does not fail that way on the input"))?;
        let fails = |text: &str| failure(text).is_ok_and(|status| status == Some(wanted));
        // The last write reports any fault of these.
        let progress = |text: &str| {
            _ = files::is_standard_stream(&self.output) || files::write(&self.output, text.as_bytes()).is_ok()
        };
        let reduced = planish_reduce::reduce(&source, fails, progress);
        let reduced = reduced
            .map_err(|error| Failure::located(&self.file, &source, error.offset().unwrap_or(0), &error.to_string()))?;
        files::write(&self.output, reduced.as_bytes())?;
        eprintln!("{} lines became {}, in {}", source.lines().count(), reduced.lines().count(), self.output.display());
        Ok(())
    }
}
