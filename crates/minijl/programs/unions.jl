function position(xs, wanted)::Union{Int,Nothing}
    for (i, x) in enumerate(xs)
        x == wanted && return i
    end
    nothing
end
halve(n) = iseven(n) ? n ÷ 2 : n / 2
label(n) = n % 15 == 0 ? "FizzBuzz" : n % 5 == 0 ? :buzz : n % 3 == 0 ? nothing : n

println(position([5, 6], 6), " ", position([5, 6], 7), " ", something(position([], 1), 0))
println([halve(n) for n in 1:4], " ", [label(n) for n in 1:4], " ", map(label, 13:15))

function drifting(n)
    total = 0
    for i in 1:n
        total += halve(i)
    end
    total
end
println(drifting(0), " ", drifting(1), " ", drifting(10))

readings = Union{Nothing,Float64}[1.5, nothing, 3]
push!(readings, nothing, 4)
println(readings, " ", count(isnothing, readings), " ", sum(x for x in readings if x !== nothing))
println([1, nothing], [nothing, nothing], [1, 2.5], [1, "a"], [true, 2], [1, nothing, 2.5], [[1], [2.5]], [(1, 2.0), (1.0, 2)])
println(Union{Int,String}, " ", Union{String,Nothing,Int,Float64}, " ", eltype(readings), " ", Int <: Union{Int,String})

mutable struct Slot
    value::Union{Int,String,Nothing}
    anything
end
slot = Slot(nothing, 1)
for value in (1, "two", nothing)
    slot.value = value
    slot.anything = (value, slot.value === value)
    println(slot, " ", slot.value isa Int, " ", typeof(slot.anything))
end

mixed = Any[1, 2.5, "three", [4], (5, 6.0), nothing, true, 'x']
println(mixed, map(typeof, mixed))
println(mixed[1] + mixed[2], " ", mixed[1] == 1.0, " ", mixed[1] === 1.0, " ", "three" in mixed, " ", [a == b for a in mixed for b in mixed] |> count)
