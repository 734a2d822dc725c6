//! Generates the loads and stores of a vector loop.

use super::accesses::{Access, Pattern};
use super::emit::{Emitter, Parts};
use planish_analysis::facts::Patterns;
use planish_ir::{Align, BinOp, CastOp, Flags, IndexList, Intrinsic, Op, Type, Value, Word};
use smallvec::{SmallVec, smallvec};

impl Emitter<'_, '_> {
    /// Where an access is `iterations` into the round, plus `bytes`.
    fn address(&mut self, access: &Access, iterations: i64, bytes: i64) -> Value {
        let address = access.address.as_ref().expect("the access has a fixed step");
        let (origin, step) = (self.expand(address.base, &address.start), self.expand(None, &address.step));
        let counter = self.site.as_ref().map(|site| site.counter);
        self.priced(u32::from(access.step().is_none()), self.f.ty(origin), |builder| {
            let counter = counter.expect("there is a site");
            let (element, index, skipped) = match access.step() {
                Some(step @ (1 | 2 | 4 | 8)) => (Type::int(8 * step as u32), counter, step * iterations),
                Some(known) => (Type::I8, builder.binary(BinOp::Mul, counter, step), known.wrapping_mul(iterations)),
                None => {
                    let iteration = builder.binary_imm(BinOp::Add, counter, iterations);
                    (Type::I8, builder.binary(BinOp::Mul, iteration, step), 0)
                }
            };
            let (moved, offset) =
                (builder.gep(element, Flags::NONE, origin, &[index]), skipped.wrapping_add(access.offset + bytes));
            let offset = builder.int(Type::I64, offset);
            if builder.f.is_zero(offset) { moved } else { builder.gep(Type::I8, Flags::NONE, moved, &[offset]) }
        })
    }

    /// The lowest address of one part of a consecutive access.
    fn part_address(&mut self, access: &Access, part: usize) -> Value {
        let lanes = i64::from(self.shape.lanes);
        self.address(access, part as i64 * lanes + if access.pattern == Pattern::Backward { lanes - 1 } else { 0 }, 0)
    }

    fn alignment(&self, access: &Access) -> Align {
        self.f.op(access.inst).access().map_or(Align::ONE, |own| own.align).at_offset(access.size as u64)
    }

    /// Tags stay only on an access that touches nothing but what the original did.
    fn plain_access(&mut self, access: &Access, ty: Type, operands: &[Value]) -> Value {
        let how = planish_ir::Access::plain(self.alignment(access));
        let inst = self.inst(if access.is_store { Op::Store(how) } else { Op::Load(how) }, ty, Flags::NONE, operands);
        if self.site.is_some() && !matches!(access.pattern, Pattern::Interleaved { .. }) {
            self.f.set_attachment(inst, Word::TBAA, self.f.attachment(access.inst, Word::TBAA));
        }
        inst
    }

    pub fn in_memory_order(&mut self, access: &Access, vector: Value) -> Value {
        if (access.pattern == Pattern::Backward) == self.plan.is_reversed {
            return vector;
        }
        let unused = self.f.poison(self.f.ty(vector));
        self.shuffle(vector, unused, &(0..self.shape.lanes).rev().collect::<Vec<_>>())
    }

    fn mask_of(&mut self, access: &Access) -> Option<Parts> {
        let mask = self.block_mask(access.is_masked.then(|| self.f.block(access.inst))?)?;
        Some(self.each(|this, part| this.in_memory_order(access, mask[part])))
    }

    fn lane_of(&mut self, vector: Value, lane: u32) -> Value {
        let index = self.f.int(self.setting.cx, Type::I64, lane.into());
        self.inst(Op::ExtractElement, self.f.ty(vector).scalar(), Flags::NONE, &[vector, index])
    }

    /// Repeats the address arithmetic of a gather for one lane.
    fn lane_address(&mut self, pointer: Value, part: usize, lane: u32) -> Value {
        let mut steps = SmallVec::<[Value; 4]>::new();
        let (current, mut base) = (self.setting.current, pointer);
        while matches!(self.f.op(base), Op::Gep(_)) && !current.is_invariant(self.f, base) {
            steps.push(base);
            base = self.f.operand(base, 0);
        }
        let scalar = |this: &mut Self, value: Value| {
            if current.is_invariant(this.f, value) {
                return value;
            }
            let vector = this.vector(value)[part];
            this.lane_of(vector, lane)
        };
        steps.into_iter().rev().fold(scalar(self, base), |base, step| {
            let mut operands = SmallVec::<[Value; 4]>::from_slice(self.f.operands(step));
            operands[0] = base;
            operands[1..].iter_mut().for_each(|operand| *operand = scalar(self, *operand));
            let (op, ty) = (self.f.op(step), self.f.ty(step));
            self.priced(0, ty, |builder| builder.inst(op, ty, &operands))
        })
    }

    pub fn load(&mut self, access: &Access) -> Parts {
        let (lanes, cx) = (self.shape.lanes, self.setting.cx);
        let (ty, mask) = (access.ty.with_lanes(lanes), self.mask_of(access));
        let unused = self.f.poison(ty);
        match access.pattern {
            _ if let Some(pause) = access.pause => self.load_or_pause(access, pause),
            Pattern::Forward | Pattern::Backward => self.each(|this, part| {
                let address = this.part_address(access, part);
                let align = this.f.int(cx, Type::I32, this.alignment(access).bytes() as i64);
                let loaded = match &mask {
                    Some(mask) => this.intrinsic(
                        Intrinsic::MaskedLoad,
                        ty,
                        ty,
                        Flags::NONE,
                        &[address, align, mask[part], unused],
                    ),
                    None => this.plain_access(access, ty, &[address]),
                };
                this.in_memory_order(access, loaded)
            }),
            Pattern::Uniform => {
                let address = self.address(access, 0, 0);
                let loaded = self.plain_access(access, access.ty, &[address]);
                smallvec![self.priced(1, ty, |builder| builder.splat(loaded, lanes)); self.shape.parts as usize]
            }
            Pattern::Interleaved { field, .. }
                if let Some(record) = access.record_type()
                    && (self.plan.may_read_gaps || !access.reads_gap()) =>
            {
                self.load_packed_field(access, record, field)
            }
            Pattern::Interleaved { stride, field, used } => self.load_field(access, stride, field, used),
            Pattern::Strided | Pattern::Gather => self.each(|this, part| {
                (0..lanes).fold(unused, |vector, lane| {
                    let address = match access.pattern {
                        Pattern::Gather => this.lane_address(this.f.operand(access.inst, 0), part, lane),
                        _ => this.address(access, (part as u32 * lanes + lane).into(), 0),
                    };
                    // Gathering lanes ties up the shuffle unit, which scalar code leaves idle.
                    this.cost += 1;
                    let (loaded, index) =
                        (this.plain_access(access, access.ty, &[address]), this.f.int(cx, Type::I64, lane.into()));
                    this.inst(Op::InsertElement, ty, Flags::NONE, &[vector, loaded, index])
                })
            }),
        }
    }

    fn load_packed_field(&mut self, access: &Access, record: Type, field: u32) -> Parts {
        let (lanes, before) = (self.shape.lanes, i64::from(field) * access.size);
        let records = self.records.get(&access.group).map(|loaded| loaded[0].clone()).unwrap_or_else(|| {
            self.each(|this, part| {
                let address = this.address(access, (part as u32 * lanes).into(), -before);
                this.plain_access(access, record.with_lanes(lanes), &[address])
            })
        });
        // A truncation that is extended again is only a mask.
        let is_extended = self.f.users(access.inst).all(|user| self.f.as_extension(user).is_some());
        let parts = self.each(|this, part| {
            let shifted =
                if field == 0 { records[part] } else { this.binary_imm(BinOp::LShr, records[part], 8 * before) };
            let ty = access.ty.with_lanes(lanes);
            if is_extended {
                this.priced(0, ty, |builder| builder.cast(CastOp::Trunc, shifted, ty))
            } else {
                this.resize(shifted, access.ty, false)
            }
        });
        self.records.insert(access.group, vec![records]);
        parts
    }

    /// The last vector of the records is moved back to end at the last field used, so nothing past that is read.
    fn load_field(&mut self, access: &Access, stride: u32, field: u32, used: u32) -> Parts {
        let (lanes, ty) = (self.shape.lanes, access.ty.with_lanes(self.shape.lanes));
        let span = stride * (lanes - 1) + used;
        let starts: SmallVec<[u32; 8]> =
            (0..span).step_by(lanes as usize).map(|start| start.min(span - lanes)).collect();
        let vectors = self.records.get(&access.group).cloned().unwrap_or_else(|| {
            let load = |&start: &u32| {
                self.each(|this, part| {
                    let bytes = (i64::from(start) - i64::from(field)) * access.size;
                    let address = this.address(access, (part as u32 * lanes).into(), bytes);
                    this.plain_access(access, ty, &[address])
                })
            };
            starts.iter().map(load).collect()
        });
        let sources: Vec<(usize, u32)> = (0..lanes)
            .map(|lane| lane * stride + field)
            .map(|at| ((at / lanes) as usize, at - starts[(at / lanes) as usize]))
            .collect();
        let parts = self.each(|this, part| this.pick_lanes(&sources, |source| vectors[source][part]));
        self.records.insert(access.group, vectors);
        parts
    }

    /// Makes a vector whose lanes come from several, each given as the vector's number and a lane of it.
    fn pick_lanes(&mut self, sources: &[(usize, u32)], vector: impl Fn(usize) -> Value) -> Value {
        let lanes = self.shape.lanes;
        let mut order: SmallVec<[usize; 8]> = sources.iter().map(|source| source.0).collect();
        order.sort_unstable();
        order.dedup();
        let mut mask: Vec<u32> =
            sources.iter().map(|source| if source.0 == order[0] { source.1 } else { IndexList::POISON_LANE }).collect();
        let mut result = vector(order[0]);
        for &next in &order[usize::from(order.len() > 1)..] {
            mask.iter_mut()
                .zip(sources)
                .filter(|pair| pair.1.0 == next)
                .for_each(|(slot, source)| *slot = lanes + source.1);
            result = self.shuffle(result, vector(next), &mask);
            (0..)
                .zip(&mut mask)
                .filter(|entry| *entry.1 != IndexList::POISON_LANE)
                .for_each(|(lane, slot)| *slot = lane);
        }
        result
    }

    pub fn store(&mut self, access: &Access) {
        let (lanes, cx) = (self.shape.lanes, self.setting.cx);
        if let Pattern::Interleaved { stride, field, .. } = access.pattern {
            return self.store_records(access, stride, field);
        }
        self.records.remove(&access.group);
        let (values, mask) = (self.vector(self.f.operand(access.inst, 0)), self.mask_of(access));
        for (part, &vector) in values.iter().enumerate() {
            if access.pattern == Pattern::Strided {
                for lane in 0..lanes {
                    self.cost += 1;
                    let operands =
                        [self.lane_of(vector, lane), self.address(access, (part as u32 * lanes + lane).into(), 0)];
                    self.plain_access(access, Type::VOID, &operands);
                }
                continue;
            }
            let (vector, address) = (self.in_memory_order(access, vector), self.part_address(access, part));
            let align = self.f.int(cx, Type::I32, self.alignment(access).bytes() as i64);
            match &mask {
                Some(mask) => self.intrinsic(
                    Intrinsic::MaskedStore,
                    Type::VOID,
                    self.f.ty(vector),
                    Flags::NONE,
                    &[vector, address, align, mask[part]],
                ),
                None => self.plain_access(access, Type::VOID, &[vector, address]),
            };
        }
    }

    /// Stores all the fields, if `access` is the last of them.
    fn store_records(&mut self, access: &Access, stride: u32, field: u32) {
        let mut members: SmallVec<[&Access; 8]> =
            self.plan.accesses.iter().filter(|other| other.is_store && other.group == access.group).collect();
        if members.last().is_some_and(|last| last.inst != access.inst) {
            return;
        }
        self.records.remove(&access.group);
        members.sort_by_key(|member| member.offset);
        let (fields, lanes): (Vec<Parts>, u32) =
            (members.iter().map(|member| self.vector(self.f.operand(member.inst, 0))).collect(), self.shape.lanes);
        if let Some(record) = access.record_type() {
            self.each(|this, part| {
                let mut packed = this.resize(fields[0][part], record, false);
                for (index, values) in (0..).zip(&fields).skip(1) {
                    let wide = this.resize(values[part], record, false);
                    let placed = this.binary_imm(BinOp::Shl, wide, 8 * access.size * index);
                    packed = this.binary(BinOp::Or, packed, placed);
                }
                let address = this.address(access, (part as u32 * lanes).into(), -i64::from(field) * access.size);
                this.plain_access(access, Type::VOID, &[packed, address])
            });
            return;
        }
        for (part, start) in (0..self.shape.parts).flat_map(|part| (0..stride).map(move |index| (part, index * lanes)))
        {
            let sources: Vec<(usize, u32)> =
                (start..start + lanes).map(|at| ((at % stride) as usize, at / stride)).collect();
            let vector = self.pick_lanes(&sources, |source| fields[source][part as usize]);
            let address =
                self.address(access, (part * lanes).into(), (i64::from(start) - i64::from(field)) * access.size);
            self.plain_access(access, Type::VOID, &[vector, address]);
        }
    }
}
