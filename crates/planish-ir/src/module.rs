//! A context and the function bodies that refer to it.

use crate::{Attachment, Context, DataLayout, Function, GlobalId, GlobalKind};
use cranelift_entity::EntityRef;

pub struct Module {
    pub cx: Context,
    /// Indexed by global; may be shorter than the globals.
    bodies: Vec<Option<Box<Function>>>,
}

/// A body as a reader gives it.
pub struct ReadBody {
    pub function: Box<Function>,
    /// The function's own metadata, which bitcode keeps with the body.
    pub attachments: Vec<Attachment>,
}

impl Module {
    pub fn new(layout: DataLayout) -> Self {
        Self { cx: Context::new(layout), bodies: Vec::new() }
    }

    pub fn body(&self, id: GlobalId) -> Option<&Function> {
        self.bodies.get(id.index())?.as_deref()
    }

    pub fn body_mut(&mut self, id: GlobalId) -> Option<(&mut Function, &Context)> {
        Some((self.bodies.get_mut(id.index())?.as_deref_mut()?, &self.cx))
    }

    /// The bodies in module order.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.cx.global_ids().iter().filter_map(|&id| self.body(id))
    }

    /// The bodies in module order, to change them side by side.
    pub fn functions_mut(&mut self) -> (Vec<&mut Function>, &Context) {
        let mut bodies: Vec<_> = self.bodies.iter_mut().map(Option::as_deref_mut).collect();
        (self.cx.global_ids().iter().filter_map(|id| bodies.get_mut(id.index())?.take()).collect(), &self.cx)
    }

    /// Makes `body` the definition of the function that it names.
    pub fn set_body(&mut self, body: Box<Function>) {
        let id = body.id();
        self.set_defined(id, true);
        if self.bodies.len() <= id.index() {
            self.bodies.resize_with(id.index() + 1, || None);
        }
        self.bodies[id.index()] = Some(body);
    }

    pub fn adopt_body(&mut self, body: ReadBody) {
        self.cx.global_mut(body.function.id()).attachments = body.attachments;
        self.set_body(body.function);
    }

    /// Lends a body out. The function still counts as defined.
    pub fn take_body(&mut self, id: GlobalId) -> Option<Box<Function>> {
        self.bodies.get_mut(id.index())?.take()
    }

    /// Turns a definition into a declaration. The caller sets its linkage.
    pub fn delete_body(&mut self, id: GlobalId) {
        self.take_body(id);
        self.set_defined(id, false);
    }

    fn set_defined(&mut self, id: GlobalId, value: bool) {
        if let GlobalKind::Function { defined, .. } = &mut self.cx.global_mut(id).kind {
            *defined = value;
        }
    }

    /// Removes the globals, and their bodies, that `keep` rejects. Nothing that stays may refer to them.
    pub fn retain_globals(&mut self, mut keep: impl FnMut(GlobalId) -> bool) {
        self.cx.retain_globals(|id| {
            let kept = keep(id);
            if let Some(body) = self.bodies.get_mut(id.index()).filter(|_| !kept) {
                *body = None;
            }
            kept
        });
    }
}
