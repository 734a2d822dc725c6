//! Interprocedural transforms. Internal to planish.

mod annotations;
mod arguments;
mod attributes;
mod call_graph;
mod cgscc;
mod dead_globals;
mod inline;
mod merge_functions;
mod uses;
mod variables;

pub use cgscc::{CgsccAdaptor, Member, Scc, SccPass};
pub use dead_globals::internalize;

use planish_ir::{Attr, Error, Module, Result};
use planish_pass::{Environment, FunctionPass, ModulePass, Params, PassInfo};

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[
    PassInfo::new("annotation-remarks", "reports how many annotated instructions remain", |_| {
        Ok(Box::new(annotations::annotation_remarks))
    }),
    PassInfo::new("callsite-splitting", "copies a call to where its arguments are constants", |_| {
        Ok(Box::new(arguments::callsite_splitting))
    }),
];

pub static SCC_PASSES: &[PassInfo<dyn SccPass>] = &[
    PassInfo::new("function-attrs", "infers attributes from a function's body", |_| {
        Ok(Box::new(attributes::function_attrs))
    }),
    PassInfo::new("inline", "inlines the calls that cost less than `threshold`", |params| {
        Ok(Box::new(inline::Inliner { threshold: params.value("threshold")?.unwrap_or(225).clamp(-1 << 20, 1 << 20) }))
    }),
];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[
    PassInfo::<dyn ModulePass>::new("always-inline", "inlines the calls marked `alwaysinline`", |_| {
        Ok(Box::new(inline::ALWAYS_INLINE))
    })
    .required(),
    PassInfo::new(
        "annotation2metadata",
        "marks the instructions of annotated functions, for `annotation-remarks`",
        |_| Ok(Box::new(annotations::ANNOTATION_TO_METADATA)),
    ),
    PassInfo::new("called-value-propagation", "lists the functions that an indirect call can reach", |_| {
        Ok(Box::new(variables::called_value_propagation))
    }),
    PassInfo::new("constmerge", "merges equal constants whose address does not matter", |_| {
        Ok(Box::new(dead_globals::MERGE_CONSTANTS))
    }),
    PassInfo::new("deadargelim", "removes the unused parameters and results of internal functions", |_| {
        Ok(Box::new(arguments::deadargelim))
    }),
    PassInfo::new("elim-avail-extern", "turns `available_externally` definitions into declarations", |_| {
        Ok(Box::new(dead_globals::eliminate_available_externally))
    }),
    PassInfo::new("forceattrs", "sets function attributes, as in `<add=f:noinline|cold;remove=g:optnone>`", |params| {
        let requests = [attribute_requests(params, "add")?, attribute_requests(params, "remove")?].concat();
        Ok(Box::new(ForceAttributes(requests)))
    }),
    PassInfo::new("globaldce", "removes the globals that nothing uses", |_| Ok(Box::new(dead_globals::GLOBALDCE))),
    PassInfo::new("globalopt", "makes unwritten variables constant, and drops writes to unread ones", |_| {
        Ok(Box::new(variables::globalopt))
    }),
    PassInfo::new("globals-aa", "tells alias analysis which functions touch which internal variables", |_| {
        Ok(Box::new(variables::globals_aa))
    }),
    PassInfo::new("inferattrs", "gives the C library's functions their attributes", |_| {
        Ok(Box::new(attributes::infer_library_attrs))
    }),
    PassInfo::new("internalize", "hides all definitions but `main` and those in `<preserve-gv=f|g>`", |params| {
        let preserved = list_parameter(params, "preserve-gv")?;
        Ok(Box::new(move |module: &mut Module, _: &Environment| {
            dead_globals::internalize(module, |name| preserved.iter().any(|kept| kept.as_bytes() == name));
            Ok(())
        }))
    }),
    PassInfo::new("ipsccp", "propagates constant arguments and results between functions", |_| {
        Ok(Box::new(arguments::ipsccp))
    }),
    PassInfo::new("mergefunc", "merges functions that have the same body", |_| {
        Ok(Box::new(merge_functions::mergefunc))
    }),
    PassInfo::new("rpo-function-attrs", "infers `norecurse` from a function's callers", |_| {
        Ok(Box::new(attributes::rpo_function_attrs))
    }),
    PassInfo::new("strip-dead-prototypes", "removes unused declarations", |_| {
        Ok(Box::new(dead_globals::STRIP_DEAD_PROTOTYPES))
    }),
];

struct ForceAttributes(Vec<(Option<String>, Attr, bool)>);

impl ModulePass for ForceAttributes {
    fn run(&self, module: &mut Module, _: &Environment) -> Result<()> {
        attributes::force_attrs(module, &self.0);
        Ok(())
    }

    fn streams(&self, _: &Module, _: &Environment) -> bool {
        self.0.is_empty()
    }
}

fn list_parameter(params: &Params, name: &'static str) -> Result<Vec<String>> {
    Ok(params.value::<String>(name)?.iter().flat_map(|list| list.split('|')).map(String::from).collect())
}

fn attribute_requests(params: &Params, verb: &'static str) -> Result<Vec<(Option<String>, Attr, bool)>> {
    use Attr::*;
    const SETTABLE: &[Attr] = &[
        AlwaysInline,
        Cold,
        Hot,
        InlineHint,
        MinSize,
        MustProgress,
        NoInline,
        NoRecurse,
        NoReturn,
        NoUnwind,
        OptNone,
        OptSize,
        WillReturn,
    ];
    let parse = |request: String| {
        let (function, word) =
            request.rsplit_once(':').map_or((None, &*request), |(function, word)| (Some(function.into()), word));
        let attr = Attr::from_keyword(word).filter(|attr| SETTABLE.contains(attr));
        Ok((function, attr.ok_or_else(|| Error::new(format!("`forceattrs` cannot {verb} `{word}`")))?, verb == "add"))
    };
    list_parameter(params, verb)?.into_iter().map(parse).collect()
}
