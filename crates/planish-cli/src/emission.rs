//! The flags that only `planish compile` takes.

use clap::Args;
use planish::{FileType, Options, RegisterAllocator, RelocationModel, StageBoundary};

#[derive(Args)]
#[command(next_help_heading = "Code generation")]
pub struct Emission {
    /// An object, or text for the GNU assembler
    #[arg(long, value_parser = ["obj", "asm"], default_value = "obj")]
    filetype: String,
    /// `static` is for executables only
    #[arg(long, value_parser = ["pic", "static"], default_value = "pic")]
    relocation_model: String,
    /// The register allocator [default: fast at -O0, else greedy]
    #[arg(long, value_parser = ["greedy", "fast"])]
    regalloc: Option<String>,
    /// Give each function its own section
    #[arg(long)]
    function_sections: bool,
    /// Give each variable its own section
    #[arg(long)]
    data_sections: bool,
    /// Leave out the optimizer, and the optional stages before this one
    #[arg(long, value_name = "NAME[,N]", conflicts_with = "start_after")]
    start_before: Option<String>,
    /// Leave out the optimizer, and the optional stages up to this one
    #[arg(long, value_name = "NAME[,N]")]
    start_after: Option<String>,
    /// Print the IR or machine IR that this stage would get
    #[arg(long, value_name = "NAME[,N]", conflicts_with = "stop_after")]
    stop_before: Option<String>,
    /// Print the IR or machine IR that this stage leaves
    #[arg(long, value_name = "NAME[,N]")]
    stop_after: Option<String>,
}

fn boundary(before: &Option<String>, after: &Option<String>) -> Option<StageBoundary> {
    before.clone().map(StageBoundary::Before).or(after.clone().map(StageBoundary::After))
}

impl Emission {
    /// The extension of the output file, when it has no name of its own.
    pub fn extension(&self) -> &'static str {
        match &*self.filetype {
            _ if self.stop_before.is_some() || self.stop_after.is_some() => "mir",
            "asm" => "s",
            _ => "o",
        }
    }

    pub fn apply(&self, options: &mut Options) {
        let code = &mut options.code;
        let allocator = |name: &str| if name == "fast" { RegisterAllocator::Fast } else { RegisterAllocator::Greedy };
        code.register_allocator = self.regalloc.as_deref().map(allocator);
        (code.function_sections, code.data_sections) = (self.function_sections, self.data_sections);
        code.file_type = if self.filetype == "asm" { FileType::Assembly } else { FileType::Object };
        code.relocation_model =
            if self.relocation_model == "static" { RelocationModel::Static } else { RelocationModel::Pic };
        code.start = boundary(&self.start_before, &self.start_after);
        code.stop = boundary(&self.stop_before, &self.stop_after);
    }
}
