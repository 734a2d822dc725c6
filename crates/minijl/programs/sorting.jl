mutable struct Generator
    state::Int
end
next!(g::Generator) = g.state = (g.state * 1103515245 + 12345) % 2147483648

function quicksort!(v, low=1, high=length(v))
    while low < high
        pivot, i, j = v[(low+high)>>>1], low, high
        while i <= j
            while v[i] < pivot; i += 1; end
            while v[j] > pivot; j -= 1; end
            if i <= j
                v[i], v[j] = v[j], v[i]
                i += 1
                j -= 1
            end
        end
        quicksort!(v, low, j)
        low = i
    end
    v
end

function mergesort(v::Vector{T}) where T
    length(v) <= 1 && return v
    left, right, merged = mergesort(v[1:end÷2]), mergesort(v[end÷2+1:end]), T[]
    while !isempty(left) && !isempty(right)
        push!(merged, popfirst!(left[1] <= right[1] ? left : right))
    end
    vcat(merged, left, right)
end

const SIZE = 500 # To time: 5_000_000
g = Generator(42)
data = [next!(g) % 1_000_000 for _ in 1:SIZE]
sorted = quicksort!(copy(data))
println(issorted(sorted), " ", sorted[1:5], " ", mergesort(data[1:300]) == sort(data[1:300]), " ", searchsortedfirst(sorted, 500_000))
words = ["pear", "fig", "apple", "kiwi"]
println(mergesort(words), sort(words, by=length), sort(words, rev=true), sortperm(words), sort([1, 3, 2], lt=(a, b) -> a > b))
