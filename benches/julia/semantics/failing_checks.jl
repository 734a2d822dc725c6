# Loops whose checks fail in every possible iteration: the same exception must come after the same stores.
const SIZE = Ref(75)

digest(values) = foldl((h, x) -> 1000003h + trunc(Int, x), values; init = 0)

describe(e::BoundsError) = 3 + 7sum(e.i) + 11length(e.a)
describe(e::DomainError) = 5 + 13trunc(Int, e.val)
describe(e::InexactError) = 17 + 19trunc(Int, e.args[2])
describe(e) = 23

@noinline function outcome(kernel, output, inputs...)
    result = try
        kernel(output, inputs...)
    catch e
        describe(e)::Int
    end
    return 31result + digest(output)
end

@noinline function narrow!(y, x, n)
    for i in 1:n
        y[i] = 3x[i] + x[i+1]
    end
    return 0
end

@noinline function roots!(y, x, n)
    for i in n:-1:1
        y[i] = sqrt(x[i])
    end
    return 0
end

@noinline function store_then_check!(y, x, n)
    total = 0
    for i in 1:n
        value = x[i]
        y[i] = value ⊻ Int32(5)
        value < 0 && throw(DomainError(total))
        total += value
    end
    return total
end

@noinline function some_roots!(y, x, n)
    for i in 1:n
        value = x[i]
        y[i] = abs(value) > 3 ? sqrt(value) : value
    end
    return 0
end

# Only the check keeps this loop inside the array.
@noinline function until_sentinel!(y, x, n)
    total = 0
    @inbounds for i in 1:n
        x[i] < 0 && throw(DomainError(total + i))
        total += x[i]
    end
    return total
end

@noinline function short_counter!(y, x, first::Int32, last::Int32, shift::Int32)
    for i in first:last
        y[i-first+1] = x[i+shift]
    end
    return 0
end

@noinline function strided!(y, x, start, stride, n)
    for i in 1:n
        y[i] = x[start+(i-1)*stride]
    end
    return 0
end

@noinline function up_to!(y, x, i, last)
    while i <= last
        y[i-2] = x[i]
        i += 1
    end
    return 0
end

mutable struct Particles
    places::Vector{Int32}
    speeds::Vector{Int32}
    steps::Int
end

@noinline function advance!(particles, n)
    for i in 1:n
        particles.places[i] += particles.speeds[i]
        particles.steps += 1
    end
    return 0
end

function main()
    n, h = SIZE[], 0
    for bad in 1:n+2, count in (n - 1, n + 1)
        whole = Int32[7i % 101 for i in 1:n]
        h = 31h + outcome(narrow!, zeros(Int32, n), [i == bad ? typemax(Int32) : whole[i] for i in 1:n], count)
        signed = [i == bad ? -whole[i] - Int32(1) : whole[i] for i in 1:n]
        h = 31h + outcome(roots!, zeros(Float32, n), Float32.(signed), count)
        h = 31h + outcome(some_roots!, zeros(n), Float64.(signed), count)
        h = 31h + outcome(store_then_check!, zeros(Int32, n), signed, count)
        h = 31h + outcome(until_sentinel!, whole, push!(copy(signed), -1), bad <= n ? count : typemax(Int))
        h = 31h + outcome(up_to!, zeros(Int32, bad), whole, 3, count)
        h = 31h + outcome(up_to!, zeros(Int32, n), whole, bad, typemax(Int))
        particles = Particles(copy(whole), whole[1:min(bad, n)], 0)
        h = 31h + outcome((_, count) -> advance!(particles, count), particles.places, count) + particles.steps
    end
    values = Int32.(1:n)
    for first in Int32.((1, typemax(Int32) - 40, typemin(Int32))), offset in Int32.((-1, 0, 1, 50))
        h = 31h + outcome(short_counter!, zeros(Int32, n), values, first, first + Int32(40), offset - first)
    end
    for start in (0, 1, 40, n), stride in (-3, -1, 0, 2, 7, 1 << 61, typemin(Int)), count in (9, 11, 38)
        h = 31h + outcome(strided!, zeros(Int32, n), values, start, stride, count)
    end
    return h
end
