const Value = Union{Int,Float64,Bool,String}
abstract type Instruction end
struct Push <: Instruction; value::Value; end
struct Apply{F} <: Instruction; f::F; end
struct JumpIf <: Instruction; target::Int; end
struct Load <: Instruction; slot::Int; end
struct Store <: Instruction; slot::Int; end
struct Print <: Instruction end

mutable struct Machine
    stack::Vector{Value}
    slots::Vector{Value}
    next::Int
end

step!(m, i::Push) = push!(m.stack, i.value)
step!(m, i::Load) = push!(m.stack, m.slots[i.slot])
step!(m, i::Store) = m.slots[i.slot] = pop!(m.stack)
step!(m, i::JumpIf) = pop!(m.stack) && (m.next = i.target)
step!(m, ::Print) = println(repr(pop!(m.stack)))
function step!(m, i::Apply)
    right, left = pop!(m.stack), pop!(m.stack)
    push!(m.stack, i.f(left, right))
end

function execute(code)
    m = Machine([], Value[1, 0], 1)
    try
        while m.next <= length(code)
            m.next += 1
            step!(m, code[m.next-1])
        end
    catch e
        println("stopped at $(m.next - 1) by a ", typeof(e))
    end
    m
end

harmonic = [Load(2), Push(1), Load(1), Apply(/), Apply(+), Store(2),
            Load(1), Push(1), Apply(+), Store(1), Load(1), Push(100), Apply(<=), JumpIf(1), Load(2), Print()]
println(execute(harmonic), " ", eltype(harmonic))
execute([Push("con"), Push("cat"), Apply(*), Print(), Push("a"), Push(1), Apply(+)])
execute([Push(1), JumpIf(1)])
execute([Print()])
