//! Watching passes: dumps, timing, counters, checks and bisection.

use planish_ir::{Context, Error, Function, Module, Result};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Some passes, by name. `all` and `.*` stand for every pass.
#[derive(Clone, Debug, Default)]
pub struct PassFilter(pub Vec<String>);

impl PassFilter {
    #[inline]
    pub fn matches(&self, pass: &str) -> bool {
        self.0.iter().any(|name| name == pass || name == "all" || name == ".*")
    }
}

/// Spells IR as text. The format's crate supplies it.
pub trait Printer: Send + Sync {
    fn function(&self, function: &Function, cx: &Context) -> String;
    fn module(&self, module: &Module) -> String;
}

/// Dumps and remarks go to standard error.
#[derive(Default)]
pub struct Instrumentation {
    pub printer: Option<Box<dyn Printer>>,
    pub print_before: PassFilter,
    pub print_after: PassFilter,
    pub print_changed: bool,
    /// Dumps show only these functions, unless it is empty.
    pub print_functions: Vec<String>,
    /// Keeps this function's text after each pass that changed it.
    pub record_function: Option<String>,
    pub remarks: PassFilter,
    pub missed_remarks: PassFilter,
    pub verify_each: bool,
    pub time_passes: bool,
    pub stats: bool,
    pub bisect_limit: Option<u64>,
    bisect_count: AtomicU64,
    times: Mutex<BTreeMap<String, (Duration, u64)>>,
    counters: Mutex<BTreeMap<(&'static str, &'static str), usize>>,
    history: Mutex<Vec<(String, String)>>,
}

impl Instrumentation {
    /// Whether the order in which functions run would show, so that they must run one at a time.
    pub fn needs_order(&self) -> bool {
        let filters = [&self.print_before, &self.print_after, &self.remarks, &self.missed_remarks];
        self.print_changed || self.bisect_limit.is_some() || filters.iter().any(|filter| !filter.0.is_empty())
    }

    pub(crate) fn is_watching(&self) -> bool {
        self.needs_order() || self.verify_each || self.time_passes || self.record_function.is_some()
    }

    /// Runs `work`, charging it to `name` under `-time-passes`.
    #[inline]
    pub fn timed<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let start = self.time_passes.then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.charge(name, start.elapsed());
        }
        result
    }

    fn charge(&self, name: &str, time: Duration) {
        let mut times = self.times.lock().expect("no thread panicked");
        match times.get_mut(name) {
            Some(entry) => *entry = (entry.0 + time, entry.1 + 1),
            None => drop(times.insert(name.into(), (time, 1))),
        }
    }

    pub(crate) fn add_to_counter(&self, pass: &'static str, what: &'static str, amount: usize) {
        *self.counters.lock().expect("no thread panicked").entry((pass, what)).or_default() += amount;
    }

    /// Numbers a run of an optional pass, and says whether it is within `-opt-bisect-limit`.
    pub(crate) fn bisect_allows(&self, pass: &str, unit: &str) -> bool {
        let Some(limit) = self.bisect_limit else { return true };
        let number = self.bisect_count.fetch_add(1, Ordering::Relaxed) + 1;
        eprintln!("BISECT: {}running pass ({number}) {pass} on {unit}", if number > limit { "NOT " } else { "" });
        number <= limit
    }

    fn shows(&self, function: &str) -> bool {
        self.print_functions.is_empty() || self.print_functions.iter().any(|name| name == function)
    }

    /// As `bisect_allows`, for a stage of the back end.
    #[inline]
    pub fn bisect_allows_stage(&self, stage: &str, function: &[u8]) -> bool {
        self.bisect_limit.is_none() || self.bisect_allows(stage, &String::from_utf8_lossy(function))
    }

    /// Runs a stage on any form of a function, such as machine IR, which `text` spells.
    #[inline]
    pub fn watch_stage<T>(
        &self,
        stage: &str,
        function: &[u8],
        unit: &mut T,
        text: impl Fn(&T) -> String,
        run: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        if !self.is_watching() {
            return run(unit);
        }
        let name = String::from_utf8_lossy(function);
        let (shown, recorded) = (self.shows(&name), self.record_function.as_deref() == Some(&*name));
        if shown && self.print_before.matches(stage) {
            eprintln!("; *** IR Dump Before {stage} on {name} ***\n{}", text(unit));
        }
        if recorded {
            self.record(&format!("before {stage}"), text(unit));
        }
        let before = (shown && self.print_changed).then(|| text(unit));
        self.timed(stage, || run(unit))?;
        if shown && (self.print_after.matches(stage) || before.is_some_and(|before| before != text(unit))) {
            eprintln!("; *** IR Dump After {stage} on {name} ***\n{}", text(unit));
        }
        if recorded {
            self.record(stage, text(unit));
        }
        Ok(())
    }

    fn record(&self, pass: &str, text: String) {
        let mut history = self.history.lock().expect("no thread panicked");
        if history.last().is_none_or(|last| last.1 != text) {
            history.push((pass.into(), text));
        }
    }

    /// The recorded function after each pass that changed it, with the pass's name.
    pub fn history(&self) -> Vec<(String, String)> {
        self.history.lock().expect("no thread panicked").clone()
    }

    pub(crate) fn watch_function(
        &self,
        pass: &str,
        function: &mut Function,
        cx: &Context,
        run: impl FnOnce(&mut Function) -> Result<()>,
    ) -> Result<()> {
        let text = |function: &Function| self.printer.as_ref().map_or_else(String::new, |p| p.function(function, cx));
        let version = function.version();
        self.watch_stage(pass, &cx.global(function.id()).name, function, text, run)?;
        if self.verify_each && function.version() != version {
            planish_ir::verify_function(function, cx).map_err(|error| broken_by(pass, &error))?;
        }
        Ok(())
    }

    pub(crate) fn watch_module(
        &self,
        pass: &str,
        module: &mut Module,
        run: impl FnOnce(&mut Module) -> Result<()>,
    ) -> Result<()> {
        let text = |module: &Module| match &self.printer {
            None => String::new(),
            Some(printer) if self.print_functions.is_empty() => printer.module(module),
            Some(printer) => {
                let shown = module.functions().filter(|body| self.shows(&module.cx.global(body.id()).display_name()));
                shown.map(|body| printer.function(body, &module.cx)).collect()
            }
        };
        if self.print_before.matches(pass) {
            eprintln!("; *** IR Dump Before {pass} on [module] ***\n{}", text(module));
        }
        let before = self.print_changed.then(|| text(module));
        self.timed(pass, || run(module))?;
        module.cx.adopt_staged();
        if self.print_after.matches(pass) || before.is_some_and(|before| before != text(module)) {
            eprintln!("; *** IR Dump After {pass} on [module] ***\n{}", text(module));
        }
        if let (Some(printer), Some(name)) = (&self.printer, &self.record_function)
            && let Some(body) = module.cx.find_global(name).and_then(|id| module.body(id))
        {
            self.record(pass, printer.function(body, &module.cx));
        }
        if self.verify_each {
            planish_ir::verify_module(module).map_err(|error| broken_by(pass, &error))?;
        }
        Ok(())
    }

    /// The tables of `-time-passes` and `-stats`. `instructions` is the size of the input.
    pub fn report(&self, instructions: usize) -> String {
        let mut report = String::new();
        let mut times: Vec<_> = self.times.lock().expect("no thread panicked").clone().into_iter().collect();
        if !times.is_empty() {
            times.sort_by_key(|entry| std::cmp::Reverse(entry.1));
            let (total, runs) = (times.iter().map(|entry| entry.1.0).sum(), times.iter().map(|entry| entry.1.1).sum());
            times.push((format!("total, for {instructions} instructions"), (total, runs)));
            report += "       ms   share  µs/inst     runs  pass\n";
            for (name, (time, runs)) in times {
                let (ms, share) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0);
                let each = ms * 1e3 / instructions.max(1) as f64;
                let _ = writeln!(report, "{ms:9.2} {share:6.1}% {each:8.3} {runs:8}  {name}");
            }
        }
        for ((pass, what), count) in self.counters.lock().expect("no thread panicked").iter() {
            let _ = writeln!(report, "{count:9} {pass} - {what}");
        }
        report
    }
}

fn broken_by(pass: &str, error: &Error) -> Error {
    let blamed = Error::new(format!("pass `{pass}` left invalid IR: {}", error.message()));
    match error.function() {
        Some(name) => blamed.in_function(name.as_bytes()),
        None => blamed,
    }
}
