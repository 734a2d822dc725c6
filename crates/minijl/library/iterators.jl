# Lazy iterators, and collecting them.

struct Generator{F,I}
    f::F
    iter::I
end
struct _Filter{F,I}
    keeps::F
    source::I
end
struct _Flatten{I}
    groups::I
end
struct _Product{A,B}
    inner::A
    outer::B
end
struct _Take{I}
    source::I
    count::Int
end
struct Enumerate{I}
    itr::I
end
struct Zip{T}
    is::T
end

# A program may declare these for its own iterators. Collecting never needs the length.
struct HasLength end
struct SizeUnknown end
struct IsInfinite end
IteratorSize(x) = HasLength()

@inline function iterate(g::Generator, state...)
    next = iterate(g.iter, state...)
    next === nothing ? nothing : (g.f(next[1]), next[2])
end
length(g::Generator) = length(g.iter)
keys(g::Generator) = keys(g.iter)

@inline function iterate(f::_Filter, state...)
    next = iterate(f.source, state...)
    while next !== nothing
        f.keeps(next[1]) && return next
        next = iterate(f.source, next[2])
    end
    nothing
end

iterate(f::_Flatten) = _next_group(f, iterate(f.groups))
@inline function iterate(f::_Flatten, state)
    group, inner, outer = state
    next = iterate(group, inner)
    next === nothing ? _next_group(f, iterate(f.groups, outer)) : (next[1], (group, next[2], outer))
end
function _next_group(f, outer)
    while outer !== nothing
        next = iterate(outer[1])
        next === nothing || return (next[1], (outer[1], next[2], outer[2]))
        outer = iterate(f.groups, outer[2])
    end
    nothing
end

_product(inner, outer) = _Product(inner, outer)
_product(sources...) = _refuse("a comprehension of more than two dimensions")
iterate(p::_Product) = _paired(iterate(p.inner), iterate(p.outer))
@inline function iterate(p::_Product, state)
    inner, y, outer = state
    next = iterate(p.inner, inner)
    next === nothing ? _paired(iterate(p.inner), iterate(p.outer, outer)) : _paired(next, (y, outer))
end
_paired(a, b) = a === nothing || b === nothing ? nothing : ((a[1], b[1]), (a[2], b[1], b[2]))
length(p::_Product) = length(p.inner) * length(p.outer)

iterate(t::_Take) = t.count < 1 ? nothing : _counted(iterate(t.source), 1)
iterate(t::_Take, state) = state[1] == t.count ? nothing : _counted(iterate(t.source, state[2]), state[1] + 1)
_counted(next, count) = next === nothing ? nothing : (next[1], (count, next[2]))
eltype(t::_Take) = eltype(t.source)

enumerate(xs) = Enumerate(xs)
@inline iterate(e::Enumerate) = _numbered(iterate(e.itr), 1)
@inline iterate(e::Enumerate, state) = _numbered(iterate(e.itr, state[2]), state[1] + 1)
@inline _numbered(next, number) = next === nothing ? nothing : ((number, next[1]), (number, next[2]))
length(e::Enumerate) = length(e.itr)
eltype(e::Enumerate) = Tuple{Int,eltype(e.itr)}
pairs(xs::Union{AbstractVector,Tuple,NamedTuple}) = Generator(pair -> pair[1] => pair[2], zip(keys(xs), values(xs)))

zip(sources...) = Zip(sources)
@inline iterate(z::Zip) = _zipped(z.is, map(_ -> (), z.is))
@inline iterate(z::Zip, states) = _zipped(z.is, states)
_zipped(::Tuple{}, ::Tuple{}) = ((), ())
@inline function _zipped(sources, states)
    next = iterate(sources[1], states[1]...)
    next === nothing && return nothing
    rest = _zipped(_tail(sources), _tail(states))
    rest === nothing ? nothing : ((next[1], rest[1]...), ((next[2],), rest[2]...))
end
length(z::Zip) = minimum(length, z.is)
eltype(z::Zip) = _apply_type(Tuple, map(eltype, z.is)...)

isempty(xs) = iterate(xs) === nothing
function first(xs)
    next = iterate(xs)
    next === nothing ? throw(ArgumentError("collection must be non-empty")) : next[1]
end
first(xs, n::Integer) = collect(_Take(xs, n))
first(r::AbstractRange, n::Integer) = r[1:min(n, end)]
function only(xs)
    found = first(xs, 2)
    isempty(found) && throw(ArgumentError("Collection is empty, must contain exactly 1 element"))
    length(found) == 1 ? found[1] : throw(ArgumentError("Collection has multiple elements, must contain exactly 1 element"))
end

# Whether the type of the elements is known only from their values.
_is_computed(xs) = xs isa Union{Generator,_Flatten,_Product,NamedTuple}
_is_computed(xs::Union{_Take,_Filter}) = _is_computed(xs.source)
_is_computed(e::Enumerate) = _is_computed(e.itr)
_is_computed(z::Zip) = _any_is_computed(z.is...)
_any_is_computed() = false
_any_is_computed(xs, rest...) = _is_computed(xs) || _any_is_computed(rest...)

_with_shape_of(v, xs) = v
_with_shape_of(v, g::Generator) = _with_shape_of(v, g.iter)
_with_shape_of(v, z::Zip) = _with_shape_of(v, z.is[1])
_with_shape_of(v, m::AbstractMatrix) = _reshaped(v, size(m)...)
_with_shape_of(v, p::_Product) = _reshaped(v, length(p.inner), length(p.outer))

# How many elements to make room for.
_expected(xs) = 0
_expected(xs::Union{AbstractArray,Tuple}) = length(xs)
_expected(g::Generator) = _expected(g.iter)

collect(xs) = _is_computed(xs) ? _with_shape_of(_collect_values(xs), xs) : collect(eltype(xs), xs)
collect(v::BitVector) = copy(v._bytes)
collect(::Type{T}, xs) where T = _with_shape_of(append!(sizehint!(Vector{T}(), _expected(xs)), xs), xs)

# The vector starts with the type of the first element, and is widened when another does not fit.
function _collect_values(xs)
    next = iterate(xs)
    next === nothing && return Vector{_result_type(() -> _unless_nothing(iterate(xs))[1])}()
    _collect_from(next[1], xs, next[2])
end
_collect_values(::Tuple{}) = Vector{Any}()
_collect_from(x, xs, state) = _collect_rest!(push!(sizehint!(Vector{typeof(x)}(), _expected(xs)), x), xs, state)
function _collect_rest!(result::Vector{T}, xs, state) where T
    while true
        next = iterate(xs, state)
        next === nothing && return result
        x, state = next
        x isa T || return _collect_widened(result, x, xs, state)
        push!(result, x::T)
    end
end
_collect_widened(result::Vector{T}, x, xs, state) where T = _collect_rest!(push!(Vector{_promoted_join(T, typeof(x))}(result), x), xs, state)

map(f, xs) = collect(Generator(f, xs))
map(f, xs, ys, rest...) = collect(Generator(args -> f(args...), zip(xs, ys, rest...)))
map!(f, target::AbstractArray, source::AbstractArray=target) = copyto!(target, Generator(f, source))
function foreach(f, xs)
    for x in xs
        f(x)
    end
end
foreach(f, xs, ys, rest...) = foreach(args -> f(args...), zip(xs, ys, rest...))
filter(keeps, xs::AbstractArray) = append!(similar(xs, 0), _Filter(keeps, xs))
filter(keeps, t::Tuple) = _splat(tuple, _Filter(keeps, t))
function filter!(keeps, v::AbstractVector)
    kept = 0
    for x in v
        keeps(x) && (v[kept+=1] = x)
    end
    resize!(v, kept)
end
