//! Statements, and the control flow between them. Every loop is bounded.

use super::body::{Body, Var, effect, list, value};
use planish_ir::Type;

/// A block that branches to a merge, and the state at its end.
pub(super) type Edge = (String, Vec<Var>);

/// The phis that open a block, to be written once its edges are known.
struct Pending {
    first_line: usize,
    names: Vec<Var>,
}

const MAX_DEPTH: u32 = 3;

impl Body<'_> {
    pub fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            self.budget -= 1;
            match self.rng.u32(..32) {
                _ if self.budget < 0 => return,
                0 | 1 if depth < MAX_DEPTH => self.conditional(depth + 1),
                2 if depth < MAX_DEPTH => self.counted_loop(depth + 1),
                3 if depth < MAX_DEPTH && self.rng.bool() => self.switch(depth + 1),
                4 if depth < MAX_DEPTH && self.one_in(3) => self.tangle(depth + 1),
                5 | 6 if !self.helpers.is_empty() => self.call_helper(),
                7 if self.may_throw => self.maybe_throw(),
                27 | 28 => self.guarded(),
                8..=10 => {
                    let index = self.rng.usize(1..self.state.len());
                    self.state[index] = self.pick(self.state[index].ty);
                }
                11..=26 if self.palette.julia => self.use_objects(depth),
                11..=17 if self.palette.memory => self.access_memory(),
                18..=20 => {
                    let result = self.compute();
                    self.observe(&result);
                }
                _ => _ = self.compute(),
            }
        }
    }

    pub fn edge(&self) -> Edge {
        (self.block.clone(), self.state.clone())
    }

    /// Writes what `inside` does, and forgets the values that it defines.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (values, objects) = (self.pool.len(), self.objects.len());
        let result = inside(self);
        self.pool.truncate(values);
        self.objects.truncate(objects);
        result
    }

    /// A block that starts from `state` and ends with a branch to `join`.
    fn arm(&mut self, label: &str, state: &[Var], join: &str, depth: u32) -> Edge {
        self.start_block(label);
        self.state = state.to_vec();
        self.scoped(|body| {
            let count = body.rng.u32(..5);
            body.statements(count, depth);
            let index = body.rng.usize(1..state.len());
            body.state[index] =
                if state[index].ty.has_ptrs() { body.pick(state[index].ty) } else { body.operand(state[index].ty) };
        });
        effect!(self, "br label %{join}");
        self.edge()
    }

    fn open(&mut self, label: &str) -> Pending {
        self.start_block(label);
        let first_line = self.lines.len();
        self.state = self.state.clone().into_iter().map(|var| self.define(var.ty, String::new())).collect();
        Pending { first_line, names: self.state.clone() }
    }

    fn close(&mut self, pending: &Pending, edges: &[Edge]) {
        for (index, Var { name, ty }) in pending.names.iter().enumerate() {
            let entries = list(edges.iter().map(|(from, state)| format!("[ {}, %{from} ]", state[index].name)));
            self.lines[pending.first_line + index] = format!("  {name} = phi {ty:?} {entries}");
        }
    }

    pub fn join(&mut self, label: &str, edges: &[Edge]) {
        let pending = self.open(label);
        self.close(&pending, edges);
    }

    fn conditional(&mut self, depth: u32) {
        let (condition, [then, otherwise, join]) =
            (self.condition(), ["then", "else", "join"].map(|name| self.fresh(name)));
        let (start, has_else) = (self.edge(), self.rng.bool());
        effect!(self, "br {condition}, label %{then}, label %{}", if has_else { &otherwise } else { &join });
        let first = self.arm(&then, &start.1, &join, depth);
        let second = if has_else { self.arm(&otherwise, &start.1, &join, depth) } else { start };
        self.join(&join, &[first, second]);
    }

    /// Work that is undefined, or branches on poison, unless the test before it holds. Its inputs are old values, so
    /// that it is often invariant in a loop.
    fn guarded(&mut self) {
        let old = |body: &mut Self| {
            let words: Vec<Var> = body.pool.iter().filter(|var| var.ty == Type::I64).take(4).cloned().collect();
            if body.one_in(4) { body.pick(Type::I64) } else { body.choose(&words) }
        };
        let (a, b, [safe, taken, join]) =
            (old(self), old(self), ["safe", "taken", "join"].map(|name| self.fresh(name)));
        if self.one_in(4) {
            // The same sum twice, with a promise where it is unused if that fails.
            let (promised, plain) = (self.binary("add nsw", &a, &b), self.binary("add", &a, &b));
            let both = self.binary("or", &a, &b);
            let high = self.binary_imm("lshr", &both, 62);
            let fits = self.compare("eq", &high, &self.int(Type::I64, 0));
            let either = self.select(&fits, &promised, &a);
            return [either, plain].iter().for_each(|sum| self.observe(sum));
        }
        let (kind, limit) = (self.rng.u32(..if self.objects.is_empty() { 3 } else { 4 }), self.choose(&[3, 8]));
        let small = self.binary_imm("and", &b, if kind == 0 { 1 } else { 0x7f00_0003 });
        let risky = self.binary("shl", &a, &small);
        let mut holds = self.compare(
            if kind == 0 { "ne" } else { "ult" },
            &small,
            &self.int(Type::I64, if kind == 0 { 0 } else { limit }),
        );
        if self.rng.bool() {
            let varying = self.condition();
            holds = self.binary("and", &holds, &varying);
        }
        if kind == 1 {
            let is_negative = self.compare("slt", &risky, &self.int(Type::I64, 0));
            holds = self.select(&holds, &is_negative, &self.int(Type::I1, 0));
        }
        effect!(self, "br {holds}, label %{safe}, label %{join}");
        let mut edges = vec![self.edge()];
        self.start_block(&safe);
        self.scoped(|body| {
            let result = match kind {
                0 => body.binary("udiv", &a, &small),
                3 => {
                    let object = body.object();
                    let address = value!(body, Type::PTR, "getelementptr inbounds i64, ptr {object}, {small}");
                    value!(body, Type::I64, "load i64, {address}, align 8")
                }
                _ => {
                    let is_large = body.compare("ugt", &risky, &b);
                    effect!(body, "br {is_large}, label %{taken}, label %{join}");
                    edges.push(body.edge());
                    body.start_block(&taken);
                    risky
                }
            };
            body.observe(&result);
        });
        effect!(self, "br label %{join}");
        edges.push(self.edge());
        self.join(&join, &edges);
    }

    fn switch(&mut self, depth: u32) {
        let ty = Type::int(self.choose(&[8, 16, 32, 32, 64, 7, 128]));
        let (any, span, low) = (self.pick(ty), self.choose(&[4, 8, 16, 32]), self.rng.i128(-40..20));
        let masked = self.binary_imm("and", &any, span - 1);
        let on = self.binary_imm("add", &masked, low);
        let (start, join) = (self.edge(), self.fresh("join"));
        let labels: Vec<String> = (0..self.rng.usize(2..6)).map(|_| self.fresh("case")).collect();
        let density = self.rng.u32(1..4);
        let values: Vec<i128> = (low..low + span).filter(|_| self.one_in(density)).collect();
        let cases: String = values
            .into_iter()
            .map(|case| format!(" {}, label %{}", self.int(ty, case), self.choose(&labels)))
            .collect();
        effect!(self, "switch {on}, label %{} [{cases} ]", labels[0]);
        let edges: Vec<Edge> = labels.iter().map(|label| self.arm(label, &start.1, &join, depth + 1)).collect();
        self.join(&join, &edges);
    }

    fn counted_loop(&mut self, depth: u32) {
        let (ty, step) = (Type::int(self.choose(&[8, 16, 32, 32, 64, 64])), self.choose(&[1, 1, 1, 2, 3, -1, -2]));
        let (any, first) = (self.pick(ty), self.rng.i128(-4..6));
        let (known, fixed) = (self.binary_imm("and", &any, 7), self.rng.i128(0..7));
        let trips = self.choose(&[known, self.int(ty, fixed)]);
        let (tests_first, [head, work, exit]) =
            (self.rng.bool(), ["loop", "body", "exit"].map(|name| self.fresh(name)));
        let distance = self.binary_imm("mul nsw", &trips, step);
        let last = self.binary_imm("add nsw", &distance, first);
        let predicate = if self.rng.bool() {
            "ne"
        } else if step > 0 {
            "slt"
        } else {
            "sgt"
        };
        self.state.push(self.int(ty, first));
        effect!(self, "br label %{head}");
        let (entry, pending, mut exits) = (self.edge(), self.open(&head), Vec::new());
        let counter = self.state.pop().expect("the counter was pushed");
        self.scoped(|body| {
            body.pool.push(counter.clone());
            if tests_first {
                let more = body.compare(predicate, &counter, &last);
                effect!(body, "br {more}, label %{work}, label %{exit}");
                exits.push(body.edge());
                body.start_block(&work);
            }
            for early_exit in [body.one_in(3), false] {
                let count = body.rng.u32(1..5);
                body.statements(count, depth);
                if early_exit {
                    let (condition, on) = (body.condition(), body.fresh("on"));
                    effect!(body, "br {condition}, label %{exit}, label %{on}");
                    exits.push(body.edge());
                    body.start_block(&on);
                }
            }
            let op = body.choose(&["add", "add nsw"]);
            let next = body.binary_imm(op, &counter, step);
            if tests_first {
                effect!(body, "br label %{head}");
            } else {
                let more = body.compare(predicate, &counter, &last);
                effect!(body, "br {more}, label %{head}, label %{exit}");
                exits.push(body.edge());
            }
            body.close(&pending, &[entry, (body.block.clone(), [&body.state[..], &[next]].concat())]);
        });
        self.join(&exit, &exits);
    }

    /// Blocks that branch to each other at random until their fuel runs out, with more than one way in.
    fn tangle(&mut self, depth: u32) {
        let (labels, exit): (Vec<String>, _) =
            ((0..self.rng.usize(2..5)).map(|_| self.fresh("knot")).collect(), self.fresh("exit"));
        let (mut edges, mut exits, mut opened) = (vec![Vec::new(); labels.len()], Vec::new(), Vec::new());
        let (computed, fuel) = (self.one_in(4) && !self.palette.julia, self.rng.i128(2..9));
        let mut branch = |body: &mut Self, fuel: Var, first: usize| {
            let (condition, second) = (body.condition(), (first + body.rng.usize(1..labels.len())) % labels.len());
            let [a, b] = [first, second].map(|index| &labels[index]);
            if computed {
                let name = body.name.clone();
                let target = value!(
                    body,
                    Type::PTR,
                    "select {condition}, ptr blockaddress({name}, %{a}), ptr blockaddress({name}, %{b})"
                );
                effect!(body, "indirectbr {target}, [label %{a}, label %{b}]");
            } else {
                effect!(body, "br {condition}, label %{a}, label %{b}");
            }
            [first, second].into_iter().for_each(|to| {
                edges[to].push((body.block.clone(), [&body.state[..], std::slice::from_ref(&fuel)].concat()))
            });
        };
        let fuel = self.int(Type::I32, fuel);
        branch(self, fuel.clone(), 0);
        for (index, label) in labels.iter().enumerate() {
            self.state.push(fuel.clone());
            opened.push(self.open(label));
            let left = self.state.pop().expect("the fuel was pushed");
            self.scoped(|body| {
                body.statements(3, depth + 1);
                let (less, on) = (body.binary_imm("add nsw", &left, -1), body.fresh("on"));
                let more = body.compare("sgt", &less, &body.int(Type::I32, 0));
                effect!(body, "br {more}, label %{on}, label %{exit}");
                exits.push(body.edge());
                body.start_block(&on);
                branch(body, less, (index + 1) % labels.len());
            });
        }
        opened.iter().zip(&edges).for_each(|(pending, edges)| self.close(pending, edges));
        self.join(&exit, &exits);
    }

    pub fn maybe_throw(&mut self) {
        let (any, [fail, on]) = (self.pick(Type::I64), ["fail", "on"].map(|name| self.fresh(name)));
        let low = self.binary_imm("and", &any, 7);
        let in_bounds = self.compare("ult", &low, &self.int(Type::I64, 7));
        effect!(self, "br {in_bounds}, label %{on}, label %{fail}");
        self.start_block(&fail);
        if self.palette.julia {
            let start = self.state.clone();
            self.scoped(|body| body.use_objects(MAX_DEPTH));
            self.state = start;
        }
        effect!(self, "call void @{}()", if self.palette.julia { "ijl_rethrow" } else { "raise_exception" });
        effect!(self, "unreachable");
        self.start_block(&on);
        self.throws = true;
    }

    fn call_helper(&mut self) {
        let helper = self.choose(&self.helpers.clone());
        let argument = |body: &mut Self, ty: Type| match ty {
            Type::PTR => Var { name: body.object(), ty },
            _ if ty.has_ptrs() => body.pick(ty),
            _ => body.operand(ty),
        };
        let call = format!(
            "{}({})",
            helper.head,
            list(helper.params.iter().map(|&ty| argument(self, ty)).collect::<Vec<_>>())
        );
        if !helper.may_throw || (self.may_throw && (self.palette.julia || self.rng.bool())) {
            self.throws |= helper.may_throw;
            let result = value!(self, helper.result, "call {call}");
            return self.pool.push(result);
        }
        if self.palette.julia {
            return self.try_catch(|body| _ = value!(body, helper.result, "call {call}"));
        }
        let ([normal, pad, join], start) = (["normal", "pad", "join"].map(|name| self.fresh(name)), self.state.clone());
        let result = value!(self, helper.result, "invoke {call} to label %{normal} unwind label %{pad}");
        self.start_block(&pad);
        let passes_on = self.may_throw && self.rng.bool();
        let caught = value!(
            self,
            Type::PTR,
            "landingpad {{ ptr, i32 }} {}",
            if passes_on { "cleanup" } else { "catch ptr null" }
        );
        let mut edges = Vec::new();
        if passes_on {
            self.scoped(|body| {
                if body.palette.memory {
                    body.access_memory()
                }
            });
            effect!(self, "resume {{ ptr, i32 }} {}", caught.name);
            self.throws = true;
        } else {
            effect!(self, "br label %{join}");
            edges.push(self.edge());
        }
        self.start_block(&normal);
        self.state = start;
        self.observe(&result);
        effect!(self, "br label %{join}");
        edges.push(self.edge());
        self.join(&join, &edges);
    }
}
