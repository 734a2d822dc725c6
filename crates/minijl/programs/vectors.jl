v = Int[]
println(v, " ", [], " ", Float64[], " ", isempty(v), " ", zeros(2), ones(Int, 2), fill("a", 2), [true, false], [[1], Int[]], Vector{Int}[])
push!(v, 3, 1); append!(v, [4, 1, 5]); pushfirst!(v, 9); insert!(v, 3, 2)
println(v, " ", pop!(v), " ", popfirst!(v), " ", deleteat!(v, 2), " ", length(v), " ", first(v), last(v), v[end-1], v[begin])
w = copy(v)
w[1] = 100
w[2:3] = [7, 8]
println(v, w, v == w, " ", reverse(w), w[[1, 1]], w[end:-2:1], vcat(v, w), [v; 0], [0, v...], " ", repeat([1, 2], 2))
println(sum(w), " ", prod(w), " ", extrema(w), " ", argmin(w), " ", findfirst(==(8), w), " ", 7 in w, " ", cumsum(w), diff(w), unique([1, 2, 1]))
println(map(x -> x / 2, v), filter(isodd, v), [x^2 for x in v if x > 1], [(i, j) for i in 1:2 for j in i:2], Float64[i for i in 1:2], [x for x in Int[]])
println(v + w, 2v, -v, v / 2, v .* w, sqrt.([4, 9]), v .> 1, w[w.>7], " ", any(iseven, v), all(>(0), v), " ", reduce(max, w), " ", mapreduce(abs2, +, v))
w .+= 1
println(w, " ", resize!(w, 2), " ", empty!(w), " ", typeof(v), " ", eltype([1.0]), " ", size(v), " ", eachindex(v), " ", max(v...))
println(collect(zip(1:2, ["a", "b"])), collect(enumerate("xy")), [1 => "a"], Any[[1], Any[2]], Vector{String}(undef, 1), Real[1, 2.5], [[true]], [(1, true)])

rows = fill(Int[], 2)
push!(rows[1], 1)
own = [Int[] for _ in 1:2]
push!(own[1], 1)
part = @view v[2:3]
part[1] = -1
println(rows, own, v, part)
nested(depth) = depth == 0 ? 1 : [nested(depth - 1)]
println(nested(3))
loop = Any[1]
println(push!(loop, loop))
