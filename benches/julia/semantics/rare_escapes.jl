# Objects that escape on some paths only, and functions that need a GC frame on some paths only.
const ROUNDS = Ref(3000)

mutable struct Record
    name::String
    count::Int
    next::Union{Nothing,Record}
end

struct Labelled
    name::String
    weight::Float64
end

weigh(record::Record) = length(record.name) + 3record.count + (record.next === nothing ? 0 : weigh(record.next))
weigh(labelled::Labelled) = length(labelled.name) + trunc(Int, labelled.weight)

@noinline reject(@nospecialize(value)) = throw(DomainError(value))
@noinline touch!(record) = (record.count += 1000; record.name = string(record.count); nothing)

@noinline function thrown(n)
    inner = Record(string(n), n, nothing)
    outer = Record(string(n, "!"), 0, inner)
    for step in 1:n%7
        outer.count += step
        inner.name = string(step, inner.name)
        outer.count > 12 && reject(outer)
    end
    n % 11 == 0 && reject(Labelled(inner.name, n / 3))
    return outer.count + length(inner.name)
end

@noinline function changed_meanwhile(n)
    record = Record(string(n), n, nothing)
    n % 5 == 0 && touch!(record)
    record.count += 1
    return record.count + length(record.name)
end

# What is logged is the object itself, so it shows later changes.
@noinline function logged!(log, n)
    record = Record(string(n), n, nothing)
    n % 9 == 0 && push!(log, record)
    record.count *= 2
    return record.count
end

@noinline function best_of(n)
    best = Record("none", -1, nothing)
    for i in 1:n%13
        candidate = Record(string(i), 7i % 5, best)
        candidate.count > best.count && (best = candidate)
    end
    return best
end

@noinline function sometimes_slow(n)
    total = 0
    for i in n:n+3
        if i % 4 == 0
            first, second = string(i), string(i + 1)
            total += length(first * second) + length(first)
        end
        total += changed_meanwhile(i)
    end
    return total
end

function main()
    h, log = 0, Record[]
    for n in 1:ROUNDS[]
        h = 31h + try
            thrown(n)
        catch e
            value = (e::DomainError).val
            value isa Record ? weigh(value) : weigh(value::Labelled)
        end
        h = 31h + logged!(log, n) + weigh(best_of(n)) + sometimes_slow(n)
    end
    return h + sum(weigh, log)
end
