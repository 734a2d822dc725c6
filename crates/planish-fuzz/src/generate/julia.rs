//! Code of the shape that Julia's front end emits.
//!
//! Every object holds two references, never null once it is built, and then an integer. A derived pointer in the pool
//! points at the integer.

use super::body::{Body, Var, effect, list, value};
use planish_ir::Type;

const REF: &str = "ptr addrspace(10)";
const TAG: &str = "ptr addrspace(10) addrspacecast (ptr inttoptr (i64 48 to ptr) to ptr addrspace(10))";
const LINKS: &str = "!tbaa !4";
const NUMBER: &str = "!tbaa !6";
const IMMUTABLE: &str = "!tbaa !8";

pub(super) const PRELUDE: &str = r#"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10)) nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite)
declare void @julia.write_barrier(ptr addrspace(10) readonly, ...) norecurse nounwind memory(inaccessiblemem: readwrite)
declare nonnull ptr @julia.pointer_from_objref(ptr addrspace(11)) nounwind speculatable willreturn memory(none)
declare nonnull ptr addrspace(10) @julia.typeof(ptr addrspace(10)) nounwind willreturn memory(none)
declare nonnull ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) nocapture readnone, ptr readnone) nounwind speculatable willreturn memory(none)
declare nonnull ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32) nounwind willreturn
declare void @ijl_rethrow() noreturn
declare void @ijl_gc_collect()

define internal ptr addrspace(10) @last_argument(ptr addrspace(10) %function, ptr nocapture readonly %arguments, i32 %count) noinline {
  %stack = call ptr @julia.get_pgcstack()
  call void @ijl_gc_collect()
  %last = add i32 %count, -1
  %slot = getelementptr ptr addrspace(10), ptr %arguments, i32 %last
  %argument = load ptr addrspace(10), ptr %slot
  ret ptr addrspace(10) %argument
}

define internal ptr addrspace(10) @new_object(i64 %number) noinline {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i32 -152
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 24, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 48 to ptr) to ptr addrspace(10)))
  %first = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store ptr addrspace(10) %object, ptr addrspace(11) %first
  %second = getelementptr inbounds i8, ptr addrspace(11) %first, i64 8
  store ptr addrspace(10) %object, ptr addrspace(11) %second
  %third = getelementptr inbounds i8, ptr addrspace(11) %first, i64 16
  store i64 %number, ptr addrspace(11) %third
  ret ptr addrspace(10) %object
}

!0 = !{}
!1 = !{!"jtbaa"}
!2 = !{!"jtbaa", !1, i64 0}
!3 = !{!"jtbaa_ptrarraybuf", !2, i64 0}
!4 = !{!3, !3, i64 0}
!5 = !{!"jtbaa_mutab", !2, i64 0}
!6 = !{!5, !5, i64 0}
!7 = !{!"jtbaa_immut", !2, i64 0}
!8 = !{!7, !7, i64 0}
"#;

impl Body<'_> {
    /// Opens a function: finds the task, and makes sure of one reference and one derived pointer.
    pub fn enter_julia(&mut self) {
        effect!(self, "%stack = call ptr @julia.get_pgcstack()");
        effect!(self, "%task = getelementptr inbounds i8, ptr %stack, i32 -152");
        if !self.pool.iter().any(|var| var.ty == Type::TRACKED) {
            let first = self.allocate(LINKS, None);
            self.pool.push(first);
        }
        let object = self.pick(Type::TRACKED);
        let number = self.field(&object, 2);
        self.pool.push(number);
    }

    fn field(&mut self, object: &Var, index: usize) -> Var {
        let derived = self.cast("addrspacecast", object, Type::DERIVED);
        value!(self, Type::DERIVED, "getelementptr inbounds i8, {derived}, i64 {}", 8 * index)
    }

    /// Without `links`, the object refers to itself.
    fn allocate(&mut self, tag: &str, links: Option<[Var; 2]>) -> Var {
        let number = self.operand(Type::I64);
        let object = value!(
            self,
            Type::TRACKED,
            "call noalias nonnull align 8 dereferenceable(24) {REF} @julia.gc_alloc_obj(ptr %task, i64 24, {TAG})"
        );
        let [first, second] = links.unwrap_or_else(|| [object.clone(), object.clone()]);
        for (index, member) in [first, second, number].iter().enumerate() {
            let field = self.field(&object, index);
            effect!(
                self,
                "store {member}, {field}, align 8, {}",
                if index == 2 && tag == LINKS { NUMBER } else { tag }
            );
        }
        object
    }

    /// A young object that nothing else holds, so that only the code under test can keep it alive.
    fn lonely(&mut self, other: &Var) -> Var {
        if self.rng.bool() {
            return self.allocate(LINKS, Some([other.clone(), other.clone()]));
        }
        let number = self.operand(Type::I64);
        value!(self, Type::TRACKED, "call {REF} @new_object({number})")
    }

    fn child_of(&mut self, object: &Var, tag: &str) -> Var {
        let index = self.rng.usize(..2);
        let field = self.field(object, index);
        value!(self, Type::TRACKED, "load atomic {REF}, {field} unordered, align 8, {tag}, !nonnull !0")
    }

    /// An object whose links are null while its children are allocated.
    fn built_late(&mut self, other: &Var) -> Var {
        let null = Var { name: "null".into(), ty: Type::TRACKED };
        let object = self.allocate(LINKS, Some([null.clone(), null]));
        for index in 0..2 {
            let (child, field) = (self.lonely(other), self.field(&object, index));
            effect!(self, "store {child}, {field}, align 8, {LINKS}");
            effect!(self, "call void ({REF}, ...) @julia.write_barrier({object}, {child})");
        }
        if self.rng.bool() {
            effect!(self, "call void @ijl_gc_collect()");
            let child = self.child_of(&object, LINKS);
            self.observe_object(&child);
        }
        object
    }

    pub fn observe_object(&mut self, pointer: &Var) {
        let field = if pointer.ty == Type::TRACKED { self.field(pointer, 2) } else { pointer.clone() };
        let number = value!(self, Type::I64, "load i64, {field}, align 8, {NUMBER}");
        self.pool.push(number.clone());
        self.observe(&number);
    }

    pub fn use_objects(&mut self, depth: u32) {
        let [mut object, other] = [(); 2].map(|()| self.pick(Type::TRACKED));
        if self.one_in(4) {
            object = self.lonely(&other);
        }
        let made = match self.rng.u32(..27) {
            23 | 24 if depth < 3 => return self.escapes_rarely([object, other], depth + 1),
            25 if depth < 3 => return self.through_roots(&object, depth + 1),
            22 => self.built_late(&object),
            0..=2 => self.allocate(LINKS, Some([object, other])),
            3 | 4 => self.child_of(&object, LINKS),
            5 | 6 => {
                let child = if self.rng.bool() { self.lonely(&other) } else { other };
                let index = self.rng.usize(..2);
                let field = self.field(&object, index);
                effect!(self, "store atomic {child}, {field} release, align 8, {LINKS}");
                return effect!(self, "call void ({REF}, ...) @julia.write_barrier({object}, {child})");
            }
            7 => self.field(&object, 2),
            8 => {
                let (ty, condition) = (self.choose(&[Type::TRACKED, Type::DERIVED]), self.condition());
                let [a, b] = [(); 2].map(|()| self.pick(ty));
                self.select(&condition, &a, &b)
            }
            9 | 10 => {
                let (field, number) = (self.pick(Type::DERIVED), self.operand(Type::I64));
                return effect!(self, "store {number}, {field}, align 8, {NUMBER}");
            }
            11..=13 => {
                let pointer = if self.rng.bool() { object } else { self.pick(Type::DERIVED) };
                return self.observe_object(&pointer);
            }
            14 => return effect!(self, "call void @ijl_gc_collect()"),
            15 => value!(
                self,
                Type::TRACKED,
                "call {REF} (ptr, {REF}, ...) @julia.call(ptr @last_argument, {})",
                list([&object, &object, &other])
            ),
            16 if depth < 3 => return self.preserve(&object, depth + 1),
            17 if depth < 3 && self.rng.bool() => {
                return self.try_catch(|body| {
                    body.statements(4, depth + 1);
                    body.maybe_throw();
                });
            }
            18 => self.through_vector(&object, &other),
            19 => self.through_box([object, other], depth),
            20 => self.through_stack(&object, &other),
            _ => return self.through_nullable(&object),
        };
        self.pool.push(made);
    }

    /// Writes through a raw pointer that only a preserve region, or `julia.gc_loaded`, keeps valid.
    fn preserve(&mut self, object: &Var, depth: u32) {
        let token = self
            .rng
            .bool()
            .then(|| value!(self, Type::TOKEN, "call token (...) @llvm.julia.gc_preserve_begin({object})"));
        let derived = self.cast("addrspacecast", object, Type::DERIVED);
        let mut raw = value!(self, Type::PTR, "call ptr @julia.pointer_from_objref({derived})");
        if token.is_none() {
            raw = value!(self, Type::ptr(13), "call ptr addrspace(13) @julia.gc_loaded({object}, {raw})");
        }
        let field = value!(self, raw.ty, "getelementptr inbounds i8, {raw}, i64 16");
        self.statements(2, depth);
        effect!(self, "call void @ijl_gc_collect()");
        let number = value!(self, Type::I64, "load i64, {field}, align 8");
        self.observe(&number);
        if let Some(token) = token {
            effect!(self, "call void @llvm.julia.gc_preserve_end({token})");
        }
    }

    fn through_vector(&mut self, object: &Var, other: &Var) -> Var {
        let (ty, links) = (Type::TRACKED.with_lanes(2), self.field(object, 0));
        let both = value!(self, ty, "load {ty:?}, {links}, align 8, {LINKS}");
        let changed = value!(self, ty, "insertelement {both}, {other}, i32 1");
        let (mixed, condition) = (self.shuffle(&both, &changed, 2), self.condition());
        let either = self.select(&condition, &mixed, &both);
        effect!(self, "call void @ijl_gc_collect()");
        let lane = self.lane_index(2);
        value!(self, Type::TRACKED, "extractelement {either}, {lane}")
    }

    /// A child of an immutable object, which may outlive it.
    fn through_box(&mut self, links: [Var; 2], depth: u32) -> Var {
        let mut holder = self.allocate(IMMUTABLE, Some(links));
        if self.rng.bool() {
            holder = value!(
                self,
                Type::TRACKED,
                "call {REF} (ptr, {REF}, ...) @julia.call(ptr @last_argument, {holder}, {holder})"
            );
        }
        let early = self.child_of(&holder, IMMUTABLE);
        self.statements(2, depth + 1);
        let late = self.child_of(&holder, IMMUTABLE);
        self.observe_object(&late);
        early
    }

    fn through_stack(&mut self, object: &Var, other: &Var) -> Var {
        let ([first, second], condition) = ([(); 2].map(|()| self.alloca(REF)), self.condition());
        for slot in [&first, &second] {
            effect!(self, "store volatile {other}, ptr {slot}, align 8");
        }
        let either = value!(self, Type::PTR, "select {condition}, ptr {first}, ptr {second}");
        effect!(self, "store volatile {object}, {either}, align 8");
        effect!(self, "call void @ijl_gc_collect()");
        value!(self, Type::TRACKED, "load volatile {REF}, ptr {first}, align 8")
    }

    /// Does `inside` on some paths.
    fn sometimes(&mut self, inside: impl FnOnce(&mut Self)) {
        let (condition, [some, join]) = (self.condition(), ["some", "join"].map(|name| self.fresh(name)));
        effect!(self, "br {condition}, label %{some}, label %{join}");
        let start = self.edge();
        self.start_block(&some);
        self.scoped(inside);
        effect!(self, "br label %{join}");
        self.join(&join, &[start, self.edge()]);
    }

    /// An object that other code sees on some paths only, and that may change before and after.
    fn escapes_rarely(&mut self, links: [Var; 2], depth: u32) {
        let object = self.allocate(LINKS, Some(links));
        for _ in 0..self.rng.u32(1..4) {
            let (field, number) = (self.field(&object, 2), self.operand(Type::I64));
            match self.rng.u32(..5) {
                0 => effect!(self, "store {number}, {field}, align 8, {NUMBER}"),
                1 => self.sometimes(|body| effect!(body, "store {number}, {field}, align 8, {NUMBER}")),
                2 => self.statements(1, depth),
                _ => self.sometimes(|body| {
                    let call =
                        format!("call {REF} (ptr, {REF}, ...) @julia.call(ptr @last_argument, {object}, {object})");
                    let same = value!(body, Type::TRACKED, "{call}");
                    let child = body.child_of(&same, LINKS);
                    [&same, &child].into_iter().for_each(|seen| body.observe_object(seen));
                    let field = body.field(&same, 2);
                    effect!(body, "store {number}, {field}, align 8, {NUMBER}");
                }),
            }
        }
        if self.rng.bool() {
            self.observe_object(&object);
        }
        if self.one_in(3) {
            let (condition, other) = (self.condition(), self.pick(Type::TRACKED));
            let either = self.select(&condition, &object, &other);
            self.pool.push(either);
        }
    }

    /// An array of roots that alone keeps an object, between two uses on some paths.
    fn through_roots(&mut self, object: &Var, depth: u32) {
        let roots = self.alloca(REF);
        self.sometimes(|body| {
            let kept = body.lonely(object);
            effect!(body, "store {kept}, ptr {roots}, align 8");
            body.sometimes(|body| effect!(body, "call void @ijl_gc_collect()"));
            body.statements(1, depth);
            body.sometimes(|body| {
                let again = value!(body, Type::TRACKED, "call {REF} @last_argument({REF} null, ptr {roots}, i32 1)");
                body.observe_object(&again);
            });
        });
    }

    /// A union: a reference that may be null, beside a selector.
    fn through_nullable(&mut self, object: &Var) {
        let (present, union) = (self.condition(), format!("{{ {REF}, i8 }}"));
        let boxed = value!(self, Type::PTR, "insertvalue {union} {{ {REF} null, i8 -128 }}, {object}, 0").name;
        let either = value!(self, Type::PTR, "select {present}, {union} {boxed}, {union} zeroinitializer").name;
        let derived = self.pick(Type::DERIVED);
        let nullable = self.select(&present, &derived, &Var { name: "null".into(), ty: Type::DERIVED });
        effect!(self, "call void @ijl_gc_collect()");
        let (start, [some, join]) = (self.edge(), ["some", "join"].map(|name| self.fresh(name)));
        effect!(self, "br {present}, label %{some}, label %{join}");
        self.start_block(&some);
        self.scoped(|body| {
            let inner = value!(body, Type::TRACKED, "extractvalue {union} {either}, 0");
            let tag = value!(body, Type::TRACKED, "call {REF} @julia.typeof({inner})");
            let is_expected = value!(body, Type::I1, "icmp eq {TAG}, {}", tag.name);
            body.observe(&is_expected);
            body.observe_object(&inner);
            body.observe_object(&nullable);
        });
        effect!(self, "br label %{join}");
        self.join(&join, &[start, self.edge()]);
    }

    /// The catch goes on with the state from before the try, and with the heap as the try left it.
    pub fn try_catch(&mut self, inside: impl FnOnce(&mut Self)) {
        let ([attempt, catch, join], start) =
            (["try", "catch", "join"].map(|name| self.fresh(name)), self.state.clone());
        let known = self.pick(Type::TRACKED);
        let survivor = if self.rng.bool() { self.lonely(&known) } else { known };
        let entered = value!(self, Type::PTR, "call {{ i32, ptr }} @julia.except_enter(ptr %task) returns_twice").name;
        let again = value!(self, Type::I32, "extractvalue {{ i32, ptr }} {entered}, 0");
        let handler = value!(self, Type::PTR, "extractvalue {{ i32, ptr }} {entered}, 1");
        let is_first = self.compare("eq", &again, &self.int(Type::I32, 0));
        effect!(self, "br {is_first}, label %{attempt}, label %{catch}");
        self.start_block(&attempt);
        let current = value!(self, Type::PTR, "getelementptr inbounds i8, ptr %task, i32 184");
        effect!(self, "store {handler}, {current}, align 8");
        let outside = (std::mem::replace(&mut self.may_throw, true), self.throws);
        self.scoped(inside);
        (self.may_throw, self.throws) = outside;
        effect!(self, "call void @ijl_pop_handler(ptr %task, i32 1)");
        effect!(self, "br label %{join}");
        let finished = self.edge();
        self.start_block(&catch);
        self.state = start;
        effect!(self, "call void @ijl_pop_handler(ptr %task, i32 1)");
        self.scoped(|body| body.observe_object(&survivor));
        effect!(self, "br label %{join}");
        self.join(&join, &[finished, self.edge()]);
    }
}
