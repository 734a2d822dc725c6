//! Who calls whom, and the order in which callees come first.

use petgraph::graph::{DiGraph, NodeIndex};
use planish_ir::{EntityRef, GlobalId, Module};

/// The functions of a cycle of calls, or one function that is in none.
pub(crate) struct Component {
    pub functions: Vec<GlobalId>,
    pub is_recursive: bool,
}

pub(crate) struct CallGraph {
    /// By global: the defined functions that it calls by name, each once.
    pub callees: Vec<Vec<GlobalId>>,
    /// Each component calls only itself and those of earlier waves.
    pub waves: Vec<Vec<Component>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let mut graph = DiGraph::<GlobalId, ()>::new();
        let mut nodes: Vec<Option<NodeIndex>> = vec![None; module.cx.global_count()];
        module.functions().for_each(|f| nodes[f.id().index()] = Some(graph.add_node(f.id())));
        let (mut callees, mut last_caller) = (vec![Vec::new(); nodes.len()], vec![None; nodes.len()]);
        for f in module.functions() {
            for callee in f.all_insts().filter_map(|inst| f.callee(inst)) {
                if let Some((from, to)) = nodes[f.id().index()].zip(nodes[callee.index()])
                    && last_caller[callee.index()].replace(f.id()) != Some(f.id())
                {
                    graph.add_edge(from, to, ());
                    callees[f.id().index()].push(callee);
                }
            }
        }
        let (mut waves, mut next_wave) = (Vec::<Vec<Component>>::new(), vec![0; nodes.len()]);
        for mut members in petgraph::algo::kosaraju_scc(&graph) {
            members.sort_unstable();
            let functions: Vec<GlobalId> = members.into_iter().map(|node| graph[node]).collect();
            let called = functions.iter().flat_map(|id| &callees[id.index()]);
            let wave = called.map(|callee| next_wave[callee.index()]).max().unwrap_or(0);
            functions.iter().for_each(|id| next_wave[id.index()] = wave + 1);
            let is_recursive = functions.len() > 1 || callees[functions[0].index()].contains(&functions[0]);
            waves.resize_with(waves.len().max(wave + 1), Vec::new);
            waves[wave].push(Component { functions, is_recursive });
        }
        Self { callees, waves }
    }
}
