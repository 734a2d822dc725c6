struct Vec2{T<:Real}
    x::T
    y::T
end
Vec2(x::Real, y::Real) = Vec2(promote(x, y)...)
import Base: +, -, *, ==, zero
+(a::Vec2, b::Vec2) = Vec2(a.x + b.x, a.y + b.y)
-(a::Vec2) = Vec2(-a.x, -a.y)
*(k::Number, v::Vec2) = Vec2(k * v.x, k * v.y)
Base.:-(a::Vec2, b::Vec2) = a + -b
Base.abs(v::Vec2) = sqrt(v.x^2 + v.y^2)
zero(::Type{Vec2{T}}) where T = Vec2{T}(0, 0)

v = Vec2(3, 4)
println(v, " ", 0.5 * v - Vec2(1, 1.5), " ", abs(v), " ", sum([v, v, v]), " ", zeros(Vec2{Float64}, 1), " ", v === Vec2(3, 4))

struct Interval
    low::Float64
    high::Float64
    function Interval(low, high)
        low <= high || throw(ArgumentError("empty: $low > $high"))
        new(low, high)
    end
end
Interval(point) = Interval(point, point)
Base.in(x, i::Interval) = i.low <= x <= i.high
println(Interval(2), " ", 1.5 in Interval(1, 2))

mutable struct Account
    owner::String
    balance::Float64
    history::Vector{Tuple{String,Float64}}
end
a = Account("Ada", 10, [])
b = a
b.balance += 5
push!(a.history, ("deposit", 5))
println(a, " ", a === b, " ", a == Account("Ada", 15, a.history), " ", ismutable(a), " ", isbits(v))

mutable struct Ring
    id::Int
    next::Ring
    Ring(id) = new(id)
end
r = Ring(1)
println(r, " ", isdefined(r, :next))
r.next = Ring(2)
r.next.next = r
println(r)

struct Empty end
struct Polynomial{T}
    coefficients::Vector{T}
end
(p::Polynomial)(x) = foldr((c, total) -> c + x * total, p.coefficients)
println(Empty(), [Empty()], " ", Polynomial([1, 2, 3])(2), " ", Polynomial([1.0]), " ", [getfield(v, name) for name in fieldnames(Vec2)])

for attempt in (() -> Interval(2, 1), () -> (v.x = 1), () -> v.z, () -> Ring(3).next, () -> Vec2{Int}(1.5, 2))
    try
        attempt()
    catch e
        println(sprint(showerror, e))
    end
end
