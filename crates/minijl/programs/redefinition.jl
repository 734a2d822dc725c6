# A statement sees only the methods defined before it.
describe(x) = "general"
report(x) = println(describe(x))
report(1)
describe(x::Int) = "integer"
report(1)
describe(x::Int) = "replaced"
report(1)
report(1.0)

struct Point
    x::Int
    y::Int
end
p = Point(1, 2)
println(p, " ", [p])
Base.show(io::IO, p::Point) = print(io, "<", p.x, ", ", p.y, ">")
println(p, " ", [p], " $p ", (p, 1))
