t = (1, 2.5, "three")
a, b, c = t
(p, (q, r)), _ = ((1, (2, 3)), 4)
a, b = b, a
println(t, " ", typeof(t), " ", (a, b, c), " ", p + q + r, " ", (), (1,), " ", length(t), t[end], " ", typeof((1, 2, 3, 4)))
for i in eachindex(t)
    print(t[i], ";")
end
println(reverse(t), map(string, t), (t..., 4), " ", (1, 2) == (1, 2.0), (1, 2) < (1, 3), " ", sum((1, 2.5)), " ", collect((1, 2.0)), 2 in (1, 2))

bounds(xs...) = minimum(xs), maximum(xs)
low, high = bounds(3, 1, 4)
first_two, second = [10, 20, 30]
println(low, high, first_two, second, " ", sort([(2, "b"), (1, "z"), (2, "a")]))

head, others... = (1, 2, 3)
total(xs::Tuple{Vararg{Int}}) = sum(xs)
println(head, others, total(others), ntuple(i -> i^2, 6))

distance((x1, y1), (x2, y2)) = abs(x1 - x2) + abs(y1 - y2)
norm1(v::NTuple{N,Int}) where N = (N, sum(abs, v))
point = (x=1, y=2.5)
println(distance((0, 0), (3, -4)), " ", norm1((1, -2, 3)), " ", point, " ", point.x + point.y, " ", keys(point), " ", typeof(point))

# Its type depends on the depth.
tree(depth) = depth == 0 ? (nothing, nothing) : (tree(depth - 1), tree(depth - 1))
nodes(t) = t[1] === nothing ? 1 : 1 + nodes(t[1]) + nodes(t[2])
println(tree(1), " ", nodes(tree(8)))

function fibonacci(n)
    pair = (0, 1)
    for _ in 1:n
        pair = (pair[2], pair[1] + pair[2])
    end
    pair[1]
end
println(fibonacci(90))
