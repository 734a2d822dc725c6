//! Machine IR as text, for people and tests. Nothing reads it back.

use crate::Machine;
use crate::mir::{Anchor, MFunction, MInst, Opcode, Reg, Role};
use planish_ir::Context;

fn register(machine: &dyn Machine, reg: Reg) -> String {
    if reg.is_virtual() { format!("%{}", reg.virtual_index()) } else { machine.register_name(reg) }
}

fn address(inst: &MInst, machine: &dyn Machine, cx: &Context) -> String {
    let anchor = match inst.address.anchor {
        Anchor::None => None,
        Anchor::Slot(slot) => Some(slot.to_string()),
        Anchor::IncomingArgs => Some("arguments".into()),
        Anchor::Global(id) => Some(format!("@{}", cx.global(id).display_name())),
        Anchor::Got(id) => Some(format!("got @{}", cx.global(id).display_name())),
        Anchor::Literal(index) => Some(format!("literal{index}")),
        Anchor::JumpTable(index) => Some(format!("table{index}")),
    };
    let base = inst.reg_in(Role::Base).map(|reg| register(machine, reg));
    let extension = ["", "sext ", "zext "][inst.address.index_width as usize];
    let index = inst
        .reg_in(Role::Index)
        .map(|reg| format!("{extension}{}*{}", register(machine, reg), 1 << inst.address.shift));
    let offset = (inst.address.offset != 0).then(|| inst.address.offset.to_string());
    format!("[{}]", [anchor, base, index, offset].into_iter().flatten().collect::<Vec<_>>().join(" + "))
}

fn instruction(inst: &MInst, machine: &dyn Machine, cx: &Context) -> String {
    let named = |wanted: fn(Role) -> bool| {
        let operands = inst.operands.iter().filter(move |operand| wanted(operand.role()));
        operands.map(|operand| register(machine, operand.reg()))
    };
    let defs: Vec<String> = named(|role| matches!(role, Role::Def | Role::EarlyDef | Role::TiedDef)).collect();
    let mut inputs: Vec<String> = named(|role| role == Role::Use).collect();
    inputs.extend(inst.has_address.then(|| address(inst, machine, cx)));
    inputs.extend((inst.immediate != 0).then(|| inst.immediate.to_string()));
    let name = match inst.opcode {
        Opcode::COPY => "copy".into(),
        Opcode::SPILL => "spill".into(),
        Opcode::RELOAD => "reload".into(),
        Opcode::SWAP => "swap".into(),
        Opcode::UNDEF => "undef".into(),
        Opcode::JUMP => "jump".into(),
        _ => machine.mnemonic(inst),
    };
    let results = if defs.is_empty() { String::new() } else { format!("{} = ", defs.join(", ")) };
    let size = if inst.size == 0 { String::new() } else { format!(".{}", inst.size) };
    format!("{results}{name}{size} {}", inputs.join(", ")).trim_end().into()
}

pub fn function(f: &MFunction, machine: &dyn Machine, cx: &Context) -> String {
    let mut lines = vec![format!("machine function @{} {{", cx.global(f.id).display_name())];
    for (slot, data) in &f.slots {
        let kind = if data.is_spill { ", spill" } else { "" };
        lines.push(format!("  {slot}: size {}, align {}{kind}", data.size, data.align.bytes()));
    }
    for &block in &f.layout {
        let data = &f.blocks[block];
        let notes = [
            Some(format!("frequency {:.3}", data.frequency)),
            (data.loop_depth != 0).then(|| format!("depth {}", data.loop_depth)),
            data.cold.then(|| "cold".into()),
            (data.align.bytes() > 1).then(|| format!("align {}", data.align.bytes())),
        ];
        lines.push(format!("{block}: ; {}", notes.into_iter().flatten().collect::<Vec<_>>().join(", ")));
        for phi in &data.phis {
            let inputs = phi.inputs.iter().map(|&(from, reg)| format!("[{}, {from}]", register(machine, reg)));
            lines.push(format!("  {} = phi {}", register(machine, phi.result), inputs.collect::<Vec<_>>().join(", ")));
        }
        lines.extend(data.insts.iter().map(|inst| format!("  {}", instruction(inst, machine, cx))));
        if let Some(last) = lines.last_mut().filter(|_| !data.succs.is_empty()) {
            let targets: Vec<String> = data.succs.iter().map(|edge| edge.target.to_string()).collect();
            *last += &format!(" -> {}", targets.join(", "));
        }
    }
    lines.join("\n") + "\n}\n"
}
