//! The flags that only `planish compile` takes.

use clap::Args;
use planish::{Options, RegisterAllocator};

#[derive(Args)]
#[command(next_help_heading = "Code generation")]
pub struct Emission {
    /// The register allocator [default: fast at -O0, else greedy]
    #[arg(long, value_parser = ["greedy", "fast"])]
    regalloc: Option<String>,
    /// Give each function its own section
    #[arg(long)]
    function_sections: bool,
    /// Give each variable its own section
    #[arg(long)]
    data_sections: bool,
}

impl Emission {
    /// The extension of the output file, when it has no name of its own.
    pub fn extension(&self) -> &'static str {
        "o"
    }

    pub fn apply(&self, options: &mut Options) {
        let allocator = |name: &str| if name == "fast" { RegisterAllocator::Fast } else { RegisterAllocator::Greedy };
        options.code.register_allocator = self.regalloc.as_deref().map(allocator);
        (options.code.function_sections, options.code.data_sections) = (self.function_sections, self.data_sections);
    }
}
