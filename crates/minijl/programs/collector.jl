# Enough garbage for many collections, with references in every kind of place.
struct Tagged
    label::String
    weight::Float64
    items::Vector{Int}
end
mutable struct Holder
    current::Tagged
    anything::Any
end

tagged(i) = Tagged("item $i", i / 2, fill(i, i % 50))
weigh(t::Tagged) = length(t.label) + t.weight + sum(t.items)
weigh(x) = length(string(x))

const holders = [Holder(tagged(i), nothing) for i in 1:20]
latest = nothing

function churn(rounds)
    inline, ballast, total = [tagged(i) for i in 1:30], Vector{Float64}[], 0.0
    for i in 1:rounds
        before = inline[mod1(i, 30)]
        inline[mod1(i, 30)] = tagged(i)
        holder = holders[mod1(7i, 20)]
        holder.current, holder.anything = before, i % 3 == 0 ? (i, "pair") : i % 3 == 1 ? tagged(-i + 2rounds) : [i]
        global latest = i % 2 == 0 ? before : "odd $i"
        push!(ballast, fill(1.0 * i, 4000))
        length(ballast) > 1200 && (total += popfirst!(ballast)[end])
        total += weigh(before) + weigh(holders[mod1(i, 20)].anything) + weigh(latest)
    end
    GC.gc()
    total + sum(weigh, inline) + sum(h -> weigh(h.current), holders)
end
println(churn(4000))
