abstract type List{T} end
struct Nil{T} <: List{T} end
struct Cons{T} <: List{T}
    head::T
    tail::List{T}
end
list(xs::T...) where T = foldr(Cons, xs; init=Nil{T}())
Base.iterate(l::List, rest::List=l) = rest isa Nil ? nothing : (rest.head, rest.tail)
reversed(l::List{T}) where T = foldl((done, x) -> Cons(x, done), l; init=Nil{T}())
println(list(1, 2), " ", join(reversed(list("a", "b", "c"))), " ", list(1.5) == list(1.5))

mutable struct Link
    value
    previous::Union{Link,Nothing}
    next::Union{Link,Nothing}
end
mutable struct Deque
    front::Union{Link,Nothing}
    back::Union{Link,Nothing}
    Deque() = new(nothing, nothing)
end
Base.isempty(d::Deque) = d.front === nothing
function Base.push!(d::Deque, value)
    link = Link(value, d.back, nothing)
    isempty(d) ? (d.front = link) : (d.back.next = link)
    d.back = link
    d
end
function Base.popfirst!(d::Deque)
    link = d.front
    d.front = link.next
    isempty(d) ? (d.back = nothing) : (d.front.previous = nothing)
    link.value
end

function josephus(n, k)
    circle = Deque()
    for i in 1:n
        push!(circle, isodd(i) ? i : "#$i")
    end
    last = nothing
    while !isempty(circle)
        for _ in 2:k
            push!(circle, popfirst!(circle))
        end
        last = popfirst!(circle)
    end
    last
end
println(josephus(41, 3), " ", josephus(500, 6))
