abstract type Shape end
abstract type Polygon <: Shape end
struct Circle <: Shape
    radius::Float64
end
struct Rectangle <: Polygon
    width::Float64
    height::Float64
end
mutable struct Square <: Polygon
    side::Int
end

area(c::Circle) = π * c.radius^2
area(r::Rectangle) = r.width * r.height
area(s::Square) = s.side^2
meet(::Shape, ::Shape) = "shapes"
meet(::Polygon, ::Polygon) = "polygons"
meet(::Circle, ::Polygon) = "circle first"
meet(::T, ::T) where T<:Square = "squares"

shapes = Shape[Circle(1), Rectangle(2, 3.5), Square(4)]
for a in shapes
    println(a, " ", typeof(a), " ", area(a), " ", [meet(a, b) for b in shapes])
end
println(map(area, shapes), " ", sum(area, shapes), " ", filter(s -> s isa Polygon, shapes))
println(supertype(Square), " ", Square <: Shape, " ", Circle <: Polygon, " ", isabstracttype(Shape), " ", fieldnames(Rectangle))

kind(x) = "anything"
kind(x::Number) = "number"
kind(x::Integer) = "integer"
kind(x::Bool) = "bool"
kind(x::Union{String,Nothing}) = "string or nothing"
kind(x::Vector) = "vector"
kind(x::Vector{<:Real}) = "reals"
kind(x::Vector{Int}) = "ints"
kind(x::Tuple) = "tuple"
kind(x::Tuple{Int,Any}) = "tuple from an int"
kind(::Type{T}) where T<:Shape = "the type $T"
kind(a, rest...) = "$(1 + length(rest)) things"
for x in Any[1, 2.5, true, "s", nothing, 'c', [1], [1.0], ["a"], (1, "b"), (1.0, 2), Circle, Int, 1:2]
    println(repr(x), " is ", kind(x))
end
println(kind(1, 2, 3))

same(::T, ::T) where T = true
same(_, _) = false
println(same(1, 2), same(1, 2.0), same("a", "b"))

clash(::Int, _) = 1
clash(_, ::Int) = 2
for attempt in (() -> clash(1, 1), () -> area(3), () -> 1 + "a", () -> area(shapes), () -> Circle("r"), () -> Circle(1, 2), () -> [1] + 1)
    try
        attempt()
    catch e
        println(typeof(e))
    end
end
