//! A context and the function bodies that refer to it.

use crate::{Attachment, Context, DataLayout, Function, GlobalId, GlobalKind, Linkage, Result};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::sync::Arc;

pub struct Module {
    pub cx: Context,
    /// Indexed by global; may be shorter than the globals.
    bodies: Vec<Option<Box<Function>>>,
    /// The bodies that are still in their source. Only the pass manager, and passes that it streams, meet any.
    unread: SecondaryMap<GlobalId, Option<BodyReader>>,
}

/// Reads and verifies a body. It also gives the function's own metadata, which bitcode keeps with the body.
pub type BodyReader = Arc<dyn Fn(&Context) -> Result<(Box<Function>, Vec<Attachment>)> + Send + Sync>;

/// A body that may not have been read yet.
pub enum PendingBody {
    Read(Box<Function>),
    Unread(GlobalId, BodyReader),
}

impl PendingBody {
    /// Gives metadata for the function only if it was unread.
    pub fn read(self, cx: &Context) -> Result<(Box<Function>, Option<Vec<Attachment>>)> {
        match self {
            Self::Read(function) => Ok((function, None)),
            Self::Unread(id, reader) => {
                let (mut function, attachments) = reader(cx)?;
                function.set_id(id);
                Ok((function, Some(attachments)))
            }
        }
    }
}

impl Module {
    pub fn new(layout: DataLayout) -> Self {
        Self { cx: Context::new(layout), bodies: Vec::new(), unread: SecondaryMap::new() }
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

    /// Leaves a definition's body in its source until it is needed.
    pub fn defer_body(&mut self, id: GlobalId, reader: BodyReader) {
        self.unread[id] = Some(reader);
    }

    /// The bodies that are not read yet, in module order. The caller gives them back with `set_body`.
    pub fn take_unread(&mut self) -> Vec<PendingBody> {
        let mut unread = std::mem::take(&mut self.unread);
        let take = |&id: &GlobalId| unread[id].take().map(|reader| PendingBody::Unread(id, reader));
        self.cx.global_ids().iter().filter_map(take).collect()
    }

    /// As `take_body`, whether or not it is read yet.
    pub fn take_pending(&mut self, id: GlobalId) -> Option<PendingBody> {
        self.take_body(id).map(PendingBody::Read).or_else(|| Some(PendingBody::Unread(id, self.unread[id].take()?)))
    }

    pub fn copy_pending(&self, id: GlobalId) -> Option<PendingBody> {
        let read = self.body(id).map(|body| PendingBody::Read(Box::new(body.clone())));
        read.or_else(|| Some(PendingBody::Unread(id, self.unread[id].clone()?)))
    }

    /// Gives `target` a copy of the body of `source`, if that has one. They have the same type.
    pub fn copy_body(&mut self, source: GlobalId, target: GlobalId) {
        match self.copy_pending(source) {
            Some(PendingBody::Read(mut body)) => {
                body.set_id(target);
                self.set_body(body);
            }
            Some(PendingBody::Unread(_, reader)) => self.defer_body(target, reader),
            None => {}
        }
    }

    /// Leaves only the name of a global, as that of an external one. A back end may still call it as a library function.
    pub fn reduce_to_declaration(&mut self, id: GlobalId) {
        self.take_pending(id);
        let global = self.cx.global_mut(id);
        let kind = match global.ty.kind() {
            crate::TypeKind::Function => GlobalKind::Function { defined: false, personality: None, gc: None },
            _ => GlobalKind::Variable { init: None, constant: false, externally_initialized: false },
        };
        (global.kind, global.linkage, global.comdat) = (kind, Linkage::External, None);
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
